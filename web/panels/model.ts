import type { ModelInterface, Port } from "../../src/tasks/model-interface.js";
import { type Content, counted, fileSize, html, present } from "../dom.js";
import type { Diagram } from "../graph/diagram.js";
import type { Result } from "../worker.js";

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
  notes.length > 0 && html("ul", { className: "notes" }, ...notes.map((note) => html("li", {}, note)));

function layerList(diagram: Diagram): HTMLElement {
  const layers = new Map<string, Set<string>>();
  for (const { kind, layer, title } of diagram) {
    if (kind === "node") layers.set(layer, (layers.get(layer) ?? new Set<string>()).add(title));
  }
  const rows = Array.from(layers, ([layer, ops]) => [layer, html("code", {}, [...ops].join(", "))]);
  return html("details", {}, html("summary", {}, counted(layers.size, "layer")), table("Layers", rows));
}

export function showModel(
  panel: HTMLElement,
  name: string,
  model: Result<"inspect">,
  signature: string | undefined,
  onSignature: (signature: string) => void,
): void {
  const sizes = model.diagram ? [counted(model.parameters, "parameter"), counted(model.nodes, "node")] : [];
  const keys = [...new Set(model.signatures.map(({ key }) => key))];
  const signatures = html("select", {}, ...keys.map((key) => html("option", { value: key }, key)));
  signatures.value = signature ?? "serving_default";
  signatures.onchange = () => onSignature(signatures.value);
  panel.replaceChildren(
    ...present([
      html("h2", {}, name),
      html("p", { className: "muted" }, [model.label, fileSize(model.bytes), ...sizes].join(" · ")),
      keys.length > 1 && html("label", { className: "field" }, "Signature", signatures),
      portTable(model),
      model.diagram && layerList(model.diagram),
      noteList(model.notes),
    ]),
  );
}
