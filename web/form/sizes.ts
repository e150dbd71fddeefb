// The fields that fix dynamic dimensions.
import type { Port } from "../../src/tasks/model-interface.js";
import { counted, html } from "../dom.js";
import { labelOf } from "../options.js";
import { countInput, type Field, labelled, numberIn } from "./controls.js";

const MOST_IN_VIEW = 6;

const isNamed = (size: number | string): size is string => typeof size === "string" && size !== "?";

export const dynamicDims = (inputs: readonly Port[]): string[] => [
  ...new Set(inputs.flatMap(({ shape }) => shape.filter(isNamed))),
];

/** The dimensions that stand first in their inputs and nowhere else. Several of them share one field. */
function batchDims(inputs: readonly Port[]): string[] {
  const later = new Set(inputs.flatMap(({ shape }) => shape.slice(1)));
  const first = dynamicDims(inputs).filter((dim) => !later.has(dim));
  return first.length > 1 ? first : [];
}

export function sizeFields(inputs: readonly Port[]): Field & { labelOfDim(dim: string): string } {
  const own = new Map(dynamicDims(inputs).map((dim) => [dim, countInput("any")]));
  const batched = new Set(batchDims(inputs));
  const batch = countInput("any");
  const batchLabel = `batch of ${counted(batched.size, "input")}`;
  const inView = [...own.keys()].filter((dim) => !batched.has(dim)).slice(0, MOST_IN_VIEW);
  const folded = [...own.keys()].filter((dim) => !inView.includes(dim));
  const fieldsOf = (dims: readonly string[]) => dims.map((dim) => labelled(dim, own.get(dim)));
  const element = html(
    "fieldset",
    { id: "sizes" },
    html("legend", {}, labelOf("dims")),
    html("div", { className: "fields" }, batched.size > 0 && labelled(batchLabel, batch), ...fieldsOf(inView)),
    folded.length > 0 &&
      html(
        "details",
        {},
        html("summary", {}, `${counted(folded.length, "size")}, one by one`),
        html("div", { className: "fields rows" }, ...fieldsOf(folded)),
      ),
  );
  return {
    element,
    labelOfDim: (dim) => (batched.has(dim) ? batchLabel : dim),
    applies: () => own.size > 0,
    read() {
      const sizes = [...own].flatMap(([dim, input]) => {
        const size = numberIn(input) ?? (batched.has(dim) ? numberIn(batch) : undefined);
        return size === undefined ? [] : [[dim, size]];
      });
      return { dims: Object.fromEntries(sizes) };
    },
  };
}
