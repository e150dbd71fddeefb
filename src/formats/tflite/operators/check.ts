/** The rules that every runtime expects of a file. A graph of ours that breaks one shows a bug in what made it. */
import { isStatic } from "../../../graph/shape.js";
import { countOf } from "../../../graph/tensor.js";
import {
  calledSubgraphs,
  type Operator,
  type OperatorGraph,
  type OperatorTensor,
  operandsOf,
  type Signature,
  type Subgraph,
  tensorTypeOf,
} from "./graph.js";

function must(holds: unknown, broken: () => string): asserts holds {
  if (!holds) throw new Error(broken());
}

function checkTensor({ name, type, shape, data, quantization }: OperatorTensor): void {
  // Where the core has no dtype for the elements, `data` is their bytes.
  if (data && tensorTypeOf(data.dtype) === type) {
    must(isStatic(shape) && countOf(shape) === data.size, () => `"${name}" has ${data.size} values for [${shape}]`);
  }
  if (quantization && quantization.scale.length > 1) {
    const channels = shape.length === 1 ? shape[0] : shape[quantization.quantizedDimension];
    must(quantization.scale.length === channels, () => `the scales of "${name}" do not suit [${shape}]`);
  }
}

function checkDataFlow({ tensors, inputs, operators, outputs }: Subgraph): void {
  const listed = new Set(tensors);
  must(listed.size === tensors.length, () => "a tensor is listed twice");
  const written = new Set<OperatorTensor>();
  const write = (tensor: OperatorTensor) => {
    must(listed.has(tensor), () => `"${tensor.name}" is not among the tensors`);
    must(!written.has(tensor) && !tensor.data, () => `"${tensor.name}" is written twice`);
    written.add(tensor);
  };
  const read = (tensor: OperatorTensor) => {
    must(listed.has(tensor), () => `"${tensor.name}" is not among the tensors`);
    const hasValue = written.has(tensor) || tensor.data || tensor.isVariable || tensor.shape.includes(0);
    must(hasValue, () => `"${tensor.name}" is read before it is written`);
  };
  inputs.forEach(write);
  for (const operator of operators) {
    operandsOf(operator).forEach(read);
    operator.outputs.forEach(write);
  }
  outputs.forEach(read);
}

const typesOf = (tensors: readonly OperatorTensor[]) => tensors.map(({ type }) => type).join(", ");

function checkCall(operator: Operator, { subgraphs }: OperatorGraph): void {
  for (const [i, index] of calledSubgraphs(operator).entries()) {
    const called = subgraphs[index];
    must(called, () => `${operator.name} calls subgraph ${index}, and there are ${subgraphs.length}`);
    const isTest = operator.name === "WHILE" && i === 0;
    const given = typesOf(operandsOf(operator).slice(operator.name === "IF" ? 1 : 0));
    const wanted = isTest ? "BOOL" : typesOf(operator.outputs);
    must(typesOf(called.inputs) === given, () => `"${called.name}" is given (${given}), which it does not take`);
    must(typesOf(called.outputs) === wanted, () => `"${called.name}" does not give (${wanted})`);
  }
}

function checkSignature({ key, subgraph, inputs, outputs }: Signature, { subgraphs }: OperatorGraph): void {
  const entry = subgraphs[subgraph];
  must(entry, () => `the signature "${key}" has no subgraph`);
  for (const { name, position } of inputs) must(entry.inputs[position], () => `there is no input for "${name}"`);
  for (const { name, position } of outputs) must(entry.outputs[position], () => `there is no output for "${name}"`);
}

export function checkOperatorGraph(graph: OperatorGraph): void {
  for (const subgraph of graph.subgraphs) {
    subgraph.tensors.forEach(checkTensor);
    checkDataFlow(subgraph);
    for (const operator of subgraph.operators) checkCall(operator, graph);
  }
  for (const signature of graph.signatures) checkSignature(signature, graph);
}
