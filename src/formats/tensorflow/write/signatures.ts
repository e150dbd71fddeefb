/**
 * The part of each op's definition that a writer needs: `operands > results`. An operand is the attribute that
 * holds its dtype, or `_` where that is fixed. `T*` is a list of `N` operands of one dtype, and `T[]` a list of any
 * dtypes. A result is its name, by which a function's nodes refer to it, and a dtype or the attribute that holds it.
 */
const OPS = {
  "> output:dtype": ["Const", "Placeholder"],
  ">": ["NoOp"],
  "T > y:T": [
    ...[
      "Neg",
      "Abs",
      "Sign",
      "Floor",
      "Ceil",
      "Round",
      "Sqrt",
      "Rsqrt",
      "Exp",
      "Log",
      "Erf",
      "Erfc",
      "Sigmoid",
      "Invert",
    ],
    ...["Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"],
  ],
  "T > y:bool": ["IsNan", "IsInf"],
  "T > activations:T": ["Relu", "Relu6", "LeakyRelu", "Elu", "Softplus"],
  "T > output:T": ["Identity", "Squeeze", "MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D"],
  "T > softmax:T": ["Softmax"],
  "T > logsoftmax:T": ["LogSoftmax"],
  "T > output:out_type": ["Shape"],
  "T > output:dtype": ["RandomUniform", "RandomStandardNormal"],
  "T > index:int64": ["Where"],
  "SrcT > y:DstT": ["Cast"],
  "_ > y:bool": ["LogicalNot"],
  "_ _ > z:bool": ["LogicalAnd", "LogicalOr"],
  "T T > z:T": [
    ...["AddV2", "Sub", "Mul", "RealDiv", "TruncateDiv", "FloorDiv", "FloorMod", "TruncateMod", "Pow", "Atan2"],
    ...["Maximum", "Minimum", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"],
  ],
  "T T > z:bool": ["Equal", "NotEqual", "Less", "LessEqual"],
  "T T > product:T": ["MatMul"],
  "T T > r0:T": ["BroadcastArgs"],
  "T T > output:T": ["BatchMatMulV2", "BiasAdd", "Conv2D", "Conv3D", "DepthwiseConv2dNative"],
  "_ T T > output:T": ["SelectV2", "Conv2DBackpropInput"],
  "Tshape T T > output:T": ["Conv3DBackpropInputV2"],
  "T _ > resized_images:float32": ["ResizeBilinear"],
  "T _ > resized_images:T": ["ResizeNearestNeighbor"],

  "T Tshape > output:T": ["Reshape"],
  "T Tdim > output:T": ["ExpandDims"],
  "T Tperm > y:T": ["Transpose"],
  "T Tmultiples > output:T": ["Tile"],
  "index_type T > output:T": ["Fill"],
  "Tidx Tidx Tidx > output:Tidx": ["Range"],
  "T* Tidx > output:T": ["ConcatV2"],
  "_ T > output:T": ["Split"],
  "T Tlen _ > output:T": ["SplitV"],
  "T Index Index Index > output:T": ["StridedSlice"],
  "T Tpaddings > output:T": ["Pad", "MirrorPad"],
  "T Tpaddings T > output:T": ["PadV2"],
  "Tparams Tindices Taxis > output:Tparams": ["GatherV2"],
  "Tparams Tindices > output:Tparams": ["GatherNd"],
  "T Tindices T > output:T": ["TensorScatterUpdate", "TensorScatterAdd", "TensorScatterMax", "TensorScatterMin"],
  "TI _ T T > output:T": ["OneHot"],
  "T Tlen > output:T": ["ReverseSequence"],
  "T Tidx > output:T": ["BroadcastTo", "ReverseV2", "Sum", "Mean", "Prod", "Max", "Min"],
  "_ Tidx > output:bool": ["Any", "All"],
  "T Tidx > output:output_type": ["ArgMax", "ArgMin"],
  "T Tidx > out:T": ["Cumsum"],
  "T _ > values:T indices:int32": ["TopKV2"],

  "T[] > output:T": ["StatelessWhile", "While"],
  "Tcond Tin[] > output:Tout": ["StatelessIf", "If"],
  "Tin[] > output:Tout": ["StatefulPartitionedCall"],
  "shape_type _ > handle:variant": ["TensorListReserve", "EmptyTensorList"],
  "_ _ element_dtype > output_handle:variant": ["TensorListSetItem"],
  "_ element_dtype > output_handle:variant": ["TensorListPushBack"],
  "_ > length:int32": ["TensorListLength"],
  "_ _ > tensor:element_dtype": ["TensorListStack"],

  "> resource:resource": ["VarHandleOp"],
  "_ > value:dtype": ["ReadVariableOp"],
  "_ dtype >": ["AssignVariableOp"],
  "_ _ _ > tensors:dtypes": ["RestoreV2"],
  "_ _ _ dtypes[] >": ["SaveV2"],
} as const;

export type Op = (typeof OPS)[keyof typeof OPS][number];

export interface Signature {
  readonly operands: readonly string[];
  readonly results: readonly { readonly name: string; readonly type: string }[];
}

export function parseSignature(text: string): Signature {
  const [operands, results] = text.split(">").map((side) => side.split(" ").filter(Boolean));
  return { operands, results: results.map((result) => ({ name: result.split(":")[0], type: result.split(":")[1] })) };
}

export const signatures = Object.fromEntries(
  Object.entries(OPS).flatMap(([text, ops]) => ops.map((op) => [op, parseSignature(text)])),
) as Readonly<Record<Op, Signature>>;
