import { layerNamer } from "../../src/tasks/layers.js";
import type { ModelInterface, Port } from "../../src/tasks/model-interface.js";
import { attempt } from "../activity.js";
import { type Content, counted, fileSize, html, present } from "../dom.js";
import type { Diagram } from "../graph/diagram.js";
import { inPageWords, labelOf } from "../options.js";
import type { Choice } from "../work/opening.js";
import type { OpenModel } from "../work/worker.js";

/** A table in a box that scrolls, and so takes the focus, when it is long. */
export function table(label: string, rows: readonly Content[][]): HTMLElement {
  const body = html("tbody", {});
  for (const cells of rows) body.append(html("tr", {}, ...cells.map((cell) => html("td", {}, cell))));
  return html("div", { className: "rows" }, html("table", { ariaLabel: label }, body));
}

export function portTable({ inputs, outputs }: ModelInterface): HTMLElement {
  const row = (side: string) => (port: Port) => [
    html("span", { className: "tag" }, side),
    port.name,
    html("code", {}, `${port.dtype}[${port.shape.join(", ")}]`),
  ];
  return table("Inputs and outputs", [...inputs.map(row("in")), ...outputs.map(row("out"))]);
}

export const noteList = (notes: readonly string[]): Content =>
  notes.length > 0 && html("ul", { className: "notes" }, ...notes.map((note) => html("li", {}, inPageWords(note))));

function layerList({ boxes }: Diagram): HTMLElement {
  const nodes = boxes.filter(({ kind }) => kind === "node");
  const layerOf = layerNamer(nodes.map(({ name }) => name));
  const layers = new Map<string, Set<string>>();
  for (const { name, title } of nodes)
    layers.set(layerOf(name), (layers.get(layerOf(name)) ?? new Set<string>()).add(title));
  const rows = Array.from(layers, ([layer, ops]) => [layer, html("code", {}, [...ops].join(", "))]);
  return html("details", {}, html("summary", {}, counted(layers.size, "layer")), table("Layers", rows));
}

type Reopen = (choice: Choice) => Promise<void>;

function signaturePicker({ signatures, choice }: OpenModel, reopen: Reopen): HTMLElement {
  const hasTags = choice.tag !== undefined;
  const choices = signatures.map(({ key, tags }) => ({ signature: key, tag: hasTags ? `${tags}` : undefined }));
  const options = choices.map(({ signature, tag }) => html("option", {}, tag ? `${signature} (${tag})` : signature));
  const list = html("select", {}, ...options);
  const inGraph = choices.filter(({ tag }) => tag === choice.tag);
  const open = inGraph.find(({ signature }) => signature === (choice.signature ?? "serving_default")) ?? inGraph[0];
  const showOpen = () => {
    list.selectedIndex = choices.indexOf(open);
  };
  showOpen();
  // If the other signature fails to open, this one stays.
  list.onchange = () => attempt(reopen(choices[list.selectedIndex]).finally(showOpen));
  return html("label", { className: "field" }, labelOf("signature"), list);
}

export function showModel(panel: HTMLElement, model: OpenModel, reopen: Reopen): void {
  const sizes = model.nodes > 0 ? [counted(model.parameters, "parameter"), counted(model.nodes, "node")] : [];
  panel.replaceChildren(
    ...present([
      html("h2", {}, model.name),
      html("p", { className: "muted" }, [model.label, fileSize(model.bytes), ...sizes].join(" · ")),
      model.signatures.length > 1 && signaturePicker(model, reopen),
      portTable(model),
      model.diagram && layerList(model.diagram),
      noteList(model.notes),
    ]),
  );
}
