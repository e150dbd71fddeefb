/** The option tables that have fields, each with its number in the `BuiltinOptions` union. */
import {
  bool,
  bytes,
  enumeration,
  type Fields,
  float32,
  int32,
  int64,
  string,
  type Table,
  table,
  uint8,
  unused,
  vector,
  withDefault,
} from "../flatbuffer/fields.js";

export interface Options<F extends Fields> extends Table<F> {
  readonly type: number;
  /** Which of an operator's two option unions the table belongs to. */
  readonly union: 1 | 2;
}

const options = <F extends Fields>(type: number, fields: F, union: 1 | 2 = 1): Options<F> => ({
  ...table(fields),
  type,
  union,
});

/** A table without fields. Type 0 stands for no table at all. */
export const empty = (type: number) => options(type, {});

// biome-ignore format: a list that is looked up by position
export const tensorType = enumeration(
  "FLOAT32", "FLOAT16", "INT32", "UINT8", "INT64", "STRING", "BOOL", "INT16", "COMPLEX64", "INT8", "FLOAT64",
  "COMPLEX128", "UINT64", "RESOURCE", "VARIANT", "UINT32", "UINT16", "INT4", "BFLOAT16", "INT2", "UINT4",
);
export type TensorType = Parameters<typeof tensorType.write>[2];

const fusedActivationFunction = enumeration("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT");
export type Activation = Parameters<typeof fusedActivationFunction.write>[2];

const padding = enumeration("SAME", "VALID");
const window = { padding, strideW: int32, strideH: int32 };
const dilation = withDefault(int32, 1);
const dilations = { dilationWFactor: dilation, dilationHFactor: dilation };
const asymmetricQuantizeInputs = bool;
const quantizedBiasType = tensorType;
const potScaleInt16 = withDefault(bool, true);
const cell = { fusedActivationFunction, cellClip: float32, projClip: float32 };

export const conv2d = options(1, { ...window, fusedActivationFunction, ...dilations, quantizedBiasType });
export const depthwiseConv2d = options(2, { ...window, depthMultiplier: int32, fusedActivationFunction, ...dilations });
export const pool2d = options(5, { ...window, filterWidth: int32, filterHeight: int32, fusedActivationFunction });
export const svdf = options(6, { rank: int32, fusedActivationFunction, asymmetricQuantizeInputs });
export const rnn = options(7, { fusedActivationFunction, asymmetricQuantizeInputs });
export const fullyConnected = options(8, {
  fusedActivationFunction,
  weightsFormat: enumeration("DEFAULT", "SHUFFLED4x16INT8"),
  keepNumDims: bool,
  asymmetricQuantizeInputs,
  quantizedBiasType,
});
export const softmax = options(9, { beta: float32 });
export const concatenation = options(10, { axis: int32, fusedActivationFunction });
export const add = options(11, { fusedActivationFunction, potScaleInt16 });
export const l2Norm = options(12, { fusedActivationFunction });
export const localResponseNormalization = options(13, { radius: int32, bias: float32, alpha: float32, beta: float32 });
export const lstm = options(14, { ...cell, kernelType: enumeration("FULL", "BASIC"), asymmetricQuantizeInputs });
export const resizeBilinear = options(15, {
  newHeight: unused,
  newWidth: unused,
  alignCorners: bool,
  halfPixelCenters: bool,
});
export const reshape = options(17, { newShape: vector(int32) });
export const spaceToDepth = options(19, { blockSize: int32 });
export const embeddingLookupSparse = options(20, { combiner: enumeration("SUM", "MEAN", "SQRTN") });
export const mul = options(21, { fusedActivationFunction });
export const gather = options(23, { axis: int32, batchDims: int32 });
export const reducer = options(27, { keepDims: bool });
export const sub = options(28, { fusedActivationFunction, potScaleInt16 });
export const div = options(29, { fusedActivationFunction });
export const squeeze = options(30, { squeezeDims: vector(int32) });
export const sequenceRnn = options(31, { timeMajor: bool, fusedActivationFunction, asymmetricQuantizeInputs });
export const stridedSlice = options(32, {
  beginMask: int32,
  endMask: int32,
  ellipsisMask: int32,
  newAxisMask: int32,
  shrinkAxisMask: int32,
  offset: bool,
});
export const split = options(35, { numSplits: int32 });
export const cast = options(37, { inDataType: tensorType, outDataType: tensorType });
export const argMax = options(40, { outputType: tensorType });
export const transposeConv = options(49, { ...window, fusedActivationFunction, quantizedBiasType });
export const sparseToDense = options(50, { validateIndices: bool });
export const shape = options(55, { outType: tensorType });
export const argMin = options(57, { outputType: tensorType });
export const fakeQuant = options(58, { min: float32, max: float32, numBits: int32, narrowRange: bool });
export const pack = options(59, { valuesCount: int32, axis: int32 });
export const oneHot = options(61, { axis: int32 });
export const unpack = options(64, { num: int32, axis: int32 });
export const bidirectionalSequenceLstm = options(69, {
  ...cell,
  mergeOutputs: bool,
  timeMajor: withDefault(bool, true),
  asymmetricQuantizeInputs,
});
export const bidirectionalSequenceRnn = options(70, {
  timeMajor: bool,
  fusedActivationFunction,
  mergeOutputs: bool,
  asymmetricQuantizeInputs,
});
export const unidirectionalSequenceLstm = options(71, {
  ...cell,
  timeMajor: bool,
  asymmetricQuantizeInputs,
  diagonalRecurrentTensors: bool,
});
export const resizeNearestNeighbor = options(74, { alignCorners: bool, halfPixelCenters: bool });
export const leakyRelu = options(75, { alpha: float32 });
export const mirrorPad = options(77, { mode: enumeration("REFLECT", "SYMMETRIC") });
export const splitV = options(79, { numSplits: int32 });
export const unique = options(80, { idxOutType: withDefault(tensorType, "INT32") });
export const reverseSequence = options(87, { seqDim: int32, batchDim: int32 });
export const branch = options(92, { thenSubgraphIndex: int32, elseSubgraphIndex: int32 });
export const loop = options(93, { condSubgraphIndex: int32, bodySubgraphIndex: int32 });
export const depthToSpace = options(94, { blockSize: int32 });
export const batchMatMul = options(101, { adjX: bool, adjY: bool, asymmetricQuantizeInputs });
export const cumsum = options(102, { exclusive: bool, reverse: bool });
export const callOnce = options(103, { initSubgraphIndex: int32 });
export const conv3d = options(106, {
  padding,
  strideD: int32,
  strideW: int32,
  strideH: int32,
  fusedActivationFunction,
  dilationDFactor: dilation,
  ...dilations,
});
export const hashtable = options(107, { tableId: int32, keyDtype: tensorType, valueDtype: tensorType });
export const varHandle = options(111, { container: string, sharedName: string });
export const random = options(114, { seed: int64, seed2: int64 });
export const bucketize = options(115, { boundaries: vector(float32) });
export const gelu = options(116, { approximate: bool });

export const composite = options(
  21,
  {
    name: string,
    decompositionSubgraphIndex: int32,
    compositeAttributes: bytes,
    compositeAttributesFormat: uint8,
    version: int32,
  },
  2,
);

// Only Circle has these.
export const rmsNorm = options(250, { epsilon: float32 });
export const gru = options(251, { fusedActivationFunction, returnSequences: bool, timeMajor: bool });
export const instanceNorm = options(254, { epsilon: float32, fusedActivationFunction });
