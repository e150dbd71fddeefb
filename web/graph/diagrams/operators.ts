// The diagram of a TFLite or Circle file, with a box for each of its own operators.
import {
  calledSubgraphs,
  labelOf,
  type Operator,
  type OperatorGraph,
  type OperatorTensor,
} from "../../../src/formats/tflite/operators/graph.js";
import { formatAttribute } from "../../../src/graph/attributes.js";
import type { Box, Diagram, Family, Operand } from "../diagram.js";
import { inputBox, outputBox, shortened, typeText, valuesText } from "../diagram.js";

const FAMILIES: readonly [Family, RegExp][] = [
  ["layer", /CONV|FULLY_CONNECTED|MATMUL|LSTM|RNN|SVDF/],
  ["activation", /RELU|ELU$|LOGISTIC|TANH|SOFTMAX|SWISH/],
  ["pool", /POOL|^(MEAN|SUM|REDUCE_|ARG_)/],
  ["normalization", /NORM/],
  ["layout", /SHAPE|SLICE|TRANSPOSE|GATHER|SCATTER|CONCAT|SPLIT|PACK|PAD|SQUEEZE|EXPAND|TILE|REVERSE|BROADCAST|SPACE/],
  ["quantization", /QUANT/],
  ["control", /^(WHILE|IF|CALL_ONCE|STABLEHLO_COMPOSITE)$/],
];

const gates = (prefix: string, suffix = "") =>
  ["input", "forget", "cell", "output"].map((gate) => prefix + gate + suffix);

const ROLES: readonly [RegExp, readonly string[]][] = [
  [/^(DEPTHWISE_)?CONV_\dD$/, ["input", "filter", "bias"]],
  [/^TRANSPOSE_CONV$/, ["shape", "filter", "input", "bias"]],
  [/^FULLY_CONNECTED$/, ["input", "weights", "bias"]],
  [/^(RESHAPE|BROADCAST_TO)$/, ["input", "shape"]],
  [/^TRANSPOSE$/, ["input", "permutation"]],
  [/PAD/, ["input", "paddings", "value"]],
  [/^(MEAN|SUM|REDUCE_\w+|ARG_\w+|EXPAND_DIMS|REVERSE_V2|CUMSUM)$/, ["input", "axes"]],
  [/^SLICE$/, ["input", "begin", "size"]],
  [/^STRIDED_SLICE$/, ["input", "begin", "end", "strides"]],
  [/^GATHER/, ["input", "indices"]],
  [/^SPLIT$/, ["axis", "input"]],
  [/^SPLIT_V$/, ["input", "sizes", "axis"]],
  [/^RESIZE/, ["input", "size"]],
  [/^SELECT/, ["condition", "if true", "if false"]],
  [/^IF$/, ["condition"]],
  [/^DYNAMIC_UPDATE_SLICE$/, ["input", "update", "start"]],
  [
    /^(UNIDIRECTIONAL_SEQUENCE_)?LSTM$/,
    [
      ...["input", ...gates("input to "), ...gates("state to "), "cell to input", "cell to forget", "cell to output"],
      ...[...gates("", " bias"), "projection", "projection bias", "state", "cell"],
    ],
  ],
];

const REGIONS: Partial<Record<Operator["name"], string[]>> = { WHILE: ["condition", "body"], IF: ["then", "else"] };

function typeOf({ type, shape, quantization }: OperatorTensor): string {
  const plain = typeText(type.toLowerCase(), shape);
  if (!quantization) return plain;
  const { scale, zeroPoint } = quantization;
  if (scale.length > 1) return `${plain} with ${scale.length} scales`;
  return `${plain} with scale ${Number(scale[0].toPrecision(4))}, zero ${zeroPoint[0] ?? 0}`;
}

function activationOf({ options }: Operator): string | undefined {
  const fused = "fusedActivationFunction" in options ? options.fusedActivationFunction : undefined;
  return fused === "NONE" ? undefined : fused;
}

const inWords = (option: string) => option.replaceAll(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** Converters join the names of fused nodes with ";", and tensorferry adds the tensor's number so. */
const nodeName = (tensor: OperatorTensor | undefined) => tensor?.name.split(";")[0] ?? "";

export function operatorDiagram({ subgraphs, signatures }: OperatorGraph, key?: string): Diagram {
  const boxes: Box[] = [];
  const drawn = new Map<number, number>();
  const signature = signatures.find((each) => each.key === (key ?? "serving_default")) ?? signatures.at(0);

  function draw(index: number, region?: string): number[] {
    const { inputs, operators, outputs } = subgraphs[index];
    const members: number[] = [];
    const origins = new Map<OperatorTensor, number>();
    drawn.set(index, boxes.length);
    const add = (box: Box, results: readonly OperatorTensor[]) => {
      for (const tensor of results) origins.set(tensor, boxes.length);
      members.push(boxes.push(box) - 1);
    };
    const portName = (kind: "input" | "output", position: number, tensor: OperatorTensor) => {
      if (region) return `${region} ${kind} ${position}`;
      return signature?.[`${kind}s`].find((port) => port.position === position)?.name ?? tensor.name;
    };
    const operandOf = (tensor: OperatorTensor, role: string): Operand => {
      const source = origins.get(tensor);
      if (source !== undefined) return { role, type: typeOf(tensor), source };
      const values = tensor.type === "STRING" ? undefined : valuesText(tensor.data);
      return { role, type: typeOf(tensor), isConstant: !tensor.isVariable, name: tensor.name, values };
    };
    const regionsOf = (operator: Operator) =>
      calledSubgraphs(operator).map((called, i) => {
        const title = REGIONS[operator.name]?.[i] ?? "body";
        // A subgraph that several operators call is drawn in the first, so that each operator has one box.
        return { title, members: drawn.has(called) || !subgraphs[called] ? [] : draw(called, title) };
      });
    const boxOf = (operator: Operator): Box => {
      const roles = ROLES.find(([names]) => names.test(operator.name))?.[1] ?? [];
      const roleOf = (slot: number) => roles[slot] ?? (operator.inputs.length > 1 ? `input ${slot}` : "input");
      const options = Object.entries(operator.options).filter(([, value]) => value !== undefined);
      return {
        kind: "node",
        title: labelOf(operator),
        name: nodeName(operator.outputs[0]),
        family: FAMILIES.find(([, names]) => names.test(operator.name))?.[0] ?? "other",
        activation: activationOf(operator),
        operands: operator.inputs.flatMap((tensor, slot) => (tensor ? operandOf(tensor, roleOf(slot)) : [])),
        results: operator.outputs.map((tensor) => ({ type: typeOf(tensor), name: tensor.name })),
        settings: options.map(([option, value]) => [inWords(option), shortened(formatAttribute(value))]),
        regions: regionsOf(operator).filter(({ members }) => members.length > 0),
      };
    };
    for (const [i, tensor] of inputs.entries()) add(inputBox(portName("input", i, tensor), typeOf(tensor)), [tensor]);
    for (const operator of operators) add(boxOf(operator), operator.outputs);
    for (const [i, tensor] of outputs.entries()) {
      add(outputBox(portName("output", i, tensor), operandOf(tensor, "value")), []);
    }
    return members;
  }

  const main = draw(signature?.subgraph ?? 0);
  return { caption: "The file's own operators.", boxes, main };
}
