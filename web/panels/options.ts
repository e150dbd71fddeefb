import { formatNames, type TargetFormat } from "../../src/formats/registry.js";
import { UnsupportedError } from "../../src/graph/errors.js";
import { html, present } from "../dom.js";
import type { Options, Result } from "../worker.js";
import { outputName } from "./code.js";

type Model = Result<"inspect">;

const WEIGHTS = [undefined, "float16", "int8"] as const;
const hasSmallerWeights = (target: TargetFormat) => target === "onnx" || target === "tflite";

function targetChoice({ format, converts, blockers }: Model["targets"][number]) {
  const radio = html("input", { type: "radio", name: "target", value: format });
  const needsSizes = !converts && blockers.every(({ remedy }) => remedy?.includes("--dim"));
  const [className, verdict] = converts
    ? ["good", "converts"]
    : needsSizes
      ? ["warn", "needs sizes"]
      : ["bad", "blocked"];
  const label = html("label", {}, radio, html("b", {}, formatNames[format]), html("span", { className }, verdict));
  const reasons = converts ? [] : new UnsupportedError(blockers).message.split("\n").slice(1);
  const list = html("ul", { className: "blockers" }, ...reasons.map((line) => html("li", {}, line.trim())));
  return { format, converts, radio, label, list };
}

export function showOptions(form: HTMLFormElement, name: string, model: Model, onConvert: (options: Options) => void) {
  const targets = model.targets.map(targetChoice);
  const usable = targets.filter(({ converts }) => converts);
  const suggested = model.format === "onnx" ? "tflite" : "onnx";
  (usable.find(({ format }) => format === suggested) ?? usable[0] ?? targets[0]).radio.checked = true;
  const chosen = () => (targets.find(({ radio }) => radio.checked) ?? targets[0]).format;

  const dynamic = model.inputs.flatMap(({ shape }) => shape.filter((size) => typeof size === "string"));
  const sizes = new Map(
    dynamic
      .filter((dim) => dim !== "?")
      .map((dim) => [dim, html("input", { type: "number", min: "1", step: "1", placeholder: "any" })]),
  );
  const weights = html("select", {}, ...WEIGHTS.map((type) => html("option", {}, type ?? "unchanged")));
  const unroll = html("input", { type: "checkbox" });

  const update = () => {
    weights.disabled = !hasSmallerWeights(chosen());
    for (const { radio, list, converts } of targets) list.hidden = converts || !radio.checked;
  };
  update();
  form.onchange = update;
  form.onsubmit = (event) => {
    event.preventDefault();
    const fixed = [...sizes].filter(([, input]) => input.value !== "");
    onConvert({
      to: chosen(),
      output: outputName(name, chosen()),
      dims: Object.fromEntries(fixed.map(([dim, input]) => [dim, input.valueAsNumber])),
      weights: weights.disabled ? undefined : WEIGHTS[weights.selectedIndex],
      unroll: unroll.checked,
    });
  };

  const group = (legend: string, className: string, ...fields: HTMLElement[]) =>
    html("fieldset", {}, html("legend", {}, legend), html("div", { className }, ...fields));
  const field = (label: string, control: HTMLElement) => html("label", { className: "field" }, label, control);
  form.replaceChildren(
    ...present([
      group("Convert to", "targets", ...targets.map(({ label }) => label)),
      ...targets.map(({ list }) => list),
      sizes.size > 0 && group("Fix dimensions", "fields", ...Array.from(sizes, ([dim, input]) => field(dim, input))),
      html(
        "details",
        {},
        html("summary", {}, "More options"),
        html("div", { className: "fields" }, field("Weights", weights), html("label", {}, unroll, " Unroll loops")),
      ),
      html("button", { className: "primary" }, "Convert"),
    ]),
  );
}
