// The diagram of a model in tensorferry's own ops.
import { formatAttribute } from "../../../src/graph/attributes.js";
import { Graph, type Model, type Node, type Value } from "../../../src/graph/graph.js";
import { weightNames } from "../../../src/graph/weight-names.js";
import { activationOps } from "../../../src/ops/activations.js";
import { blockOps } from "../../../src/ops/blocks.js";
import { controlOps } from "../../../src/ops/control.js";
import { convolutionOps } from "../../../src/ops/convolution.js";
import { indexingOps } from "../../../src/ops/indexing.js";
import { normalizationOps } from "../../../src/ops/normalization.js";
import { operandNames } from "../../../src/ops/operands.js";
import { poolingOps } from "../../../src/ops/pooling.js";
import { productOps } from "../../../src/ops/products.js";
import { quantizationOps } from "../../../src/ops/quantization.js";
import { recurrentOps } from "../../../src/ops/recurrent.js";
import { reductionOps } from "../../../src/ops/reductions.js";
import { reshapingOps } from "../../../src/ops/reshaping.js";
import { slicingOps } from "../../../src/ops/slicing.js";
import type { Box, Diagram, Family, Operand } from "../diagram.js";
import { inputBox, outputBox, shortened, sizeText, typeText, valuesText } from "../diagram.js";

const FAMILIES: readonly [Family, object][] = [
  ["layer", { ...convolutionOps, ...productOps, ...recurrentOps }],
  ["activation", { ...activationOps, tanh: true, softmax: true }],
  ["pool", { ...poolingOps, ...reductionOps }],
  ["normalization", normalizationOps],
  ["layout", { ...reshapingOps, ...slicingOps, ...indexingOps, ...blockOps }],
  ["quantization", quantizationOps],
  ["control", controlOps],
];

const familyOf = ({ op }: Node): Family => FAMILIES.find(([, ops]) => op in ops)?.[0] ?? "other";

function typeOf({ dtype, shape, list }: Value): string {
  return list ? `list of ${typeText(dtype, shape)}` : typeText(dtype, shape);
}

/** Leaves out the arithmetic on dynamic sizes, which would crowd the picture and shows in the types anyway. */
function withoutSizes({ nodes }: Graph): Node[] {
  const isSize = ({ symbolic }: Value) => symbolic?.every((size) => sizeText(size) !== "?");
  return nodes.filter(({ outputs }) => !outputs.every(isSize));
}

type PortNamer = (kind: "input" | "output", index: number) => string;

export function coreDiagram(model: Model, caption: string): Diagram {
  const boxes: Box[] = [];

  function draw(graph: Graph, portName: PortNamer): number[] {
    const members: number[] = [];
    const origins = new Map<Value, number>();
    const add = (box: Box, results: readonly Value[]) => {
      for (const value of results) origins.set(value, boxes.length);
      members.push(boxes.push(box) - 1);
    };
    const operandOf = (value: Value, role: string): Operand => {
      const { constant, symbolic } = value;
      const type = typeOf(value);
      if (!constant) {
        return { role, type, source: origins.get(value), values: symbolic && `[${symbolic.map(sizeText).join(", ")}]` };
      }
      return { role, type, isConstant: true, name: weightNames(constant).join(", "), values: valuesText(constant) };
    };
    const boxOf = (node: Node): Box => {
      const attributes = Object.entries(node.attrs).filter(([, value]) => value !== undefined);
      const regions = attributes.filter((entry): entry is [string, Graph] => entry[1] instanceof Graph);
      const settings = attributes.filter(([, value]) => !(value instanceof Graph));
      return {
        kind: "node",
        title: node.op,
        name: node.name,
        family: familyOf(node),
        operands: operandNames(node).map((role, slot) => operandOf(node.inputs[slot], role)),
        results: node.outputs.map((value) => ({ type: typeOf(value), name: value.name })),
        settings: settings.map(([key, value]) => [key, shortened(formatAttribute(value))]),
        regions: regions.map(([title, region]) => ({
          title,
          members: draw(region, (kind, index) => `${title} ${kind} ${index}`),
        })),
      };
    };
    for (const [i, value] of graph.inputs.entries()) add(inputBox(portName("input", i), typeOf(value)), [value]);
    for (const node of withoutSizes(graph)) add(boxOf(node), node.outputs);
    for (const [i, value] of graph.outputs.entries())
      add(outputBox(portName("output", i), operandOf(value, "value")), []);
    return members;
  }

  const main = draw(model.graph, (kind, index) => (kind === "input" ? model.inputs : model.outputs)[index]);
  return { caption, boxes, main };
}
