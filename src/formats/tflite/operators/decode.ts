/**
 * Any TFLite or Circle file as an operator graph, to count, draw or check it. Weights are read when they are asked
 * for. Metadata, the options of custom operators and the layout of sparse tensors are left out.
 */
import { UNKNOWN } from "../../../graph/dim.js";
import { BYTES, DTYPES } from "../../../graph/dtype.js";
import { isStatic } from "../../../graph/shape.js";
import { countOf, Tensor } from "../../../graph/tensor.js";
import {
  builtinOf,
  codeOf,
  type FileOperator,
  type FileSignature,
  type FileSubGraph,
  type FileTensor,
  type ModelFile,
} from "../schema/decode.js";
import {
  type Operator,
  type OperatorGraph,
  type OperatorTensor,
  type Signature,
  type Subgraph,
  tensorTypeOf,
} from "./graph.js";

/** The elements, or their bytes where those are no plain array: packed, sparse, complex or text. */
function dataOf(file: ModelFile, { buffer, type, shape }: FileTensor): Tensor | undefined {
  const size = file.bufferSize(buffer);
  if (size === 0) return undefined;
  const dtype = DTYPES.find((candidate) => tensorTypeOf(candidate) === type);
  const isPlain = dtype && shape.every((length) => length > 0) && countOf(shape) * BYTES[dtype] === size;
  const stored = isPlain ? { dtype, shape } : ({ dtype: "uint8", shape: [size] } as const);
  return Tensor.deferred(stored.dtype, stored.shape, () =>
    Tensor.fromBytes(stored.dtype, stored.shape, file.buffer(buffer)),
  );
}

function tensorOf(tensor: FileTensor, data: Tensor | undefined): OperatorTensor {
  const { name, type, shapeSignature, quantization, isVariable } = tensor;
  const declared = !data && shapeSignature.length === tensor.shape.length ? shapeSignature : tensor.shape;
  const shape = declared.map((size) => (size < 0 ? UNKNOWN : size));
  const { scale = [], zeroPoint = [], quantizedDimension = 0 } = quantization ?? {};
  return {
    name,
    type,
    shape,
    placeholder: isStatic(shape) ? undefined : tensor.shape,
    data,
    quantization: scale.length > 0 ? { scale, zeroPoint, quantizedDimension } : undefined,
    isVariable,
  };
}

function operatorOf(file: ModelFile, operator: FileOperator, tensors: readonly OperatorTensor[]): Operator {
  const code = file.operatorCodes[operator.opcodeIndex];
  const builtin = builtinOf(code);
  // A builtin of a newer schema is as foreign as a custom operator.
  const name = builtin ?? "CUSTOM";
  return {
    name,
    options: file.options(operator, name),
    version: code.version,
    inputs: operator.inputs.map((index) => (index < 0 ? undefined : tensors[index])),
    outputs: operator.outputs.map((index) => tensors[index]),
    ...(name === "CUSTOM" && { customCode: builtin ? code.customCode : `builtin op ${codeOf(code)}` }),
  } as Operator;
}

function signatureOf({ signatureKey, subgraphIndex, inputs, outputs }: FileSignature, entry: FileSubGraph): Signature {
  const ports = (maps: FileSignature["inputs"], ends: readonly number[]) =>
    maps
      .map(({ name, tensorIndex }) => ({ name, position: ends.indexOf(tensorIndex) }))
      .filter(({ position }) => position >= 0);
  return {
    key: signatureKey,
    subgraph: subgraphIndex,
    inputs: ports(inputs, entry.inputs),
    outputs: ports(outputs, entry.outputs),
  };
}

export function decodeOperatorGraph(file: ModelFile): OperatorGraph {
  // Tensors that read one buffer in the same way share their data, as they do in a graph that is being written.
  const shared = new Map<string, Tensor | undefined>();
  const sharedData = (tensor: FileTensor) => {
    const key = `${tensor.buffer} ${tensor.type} ${tensor.shape}`;
    if (!shared.has(key)) shared.set(key, dataOf(file, tensor));
    return shared.get(key);
  };
  const subgraphs = file.subgraphs.map((subgraph): Subgraph => {
    const tensors = subgraph.tensors.map((tensor) => tensorOf(tensor, sharedData(tensor)));
    return {
      name: subgraph.name,
      tensors,
      inputs: subgraph.inputs.map((index) => tensors[index]),
      operators: subgraph.operators.map((operator) => operatorOf(file, operator, tensors)),
      outputs: subgraph.outputs.map((index) => tensors[index]),
    };
  });
  const signatures = file.signatureDefs.map((each) => signatureOf(each, file.subgraphs[each.subgraphIndex]));
  const { identifier, version, description } = file;
  return { identifier, version, description, subgraphs, signatures };
}
