import { weightTypes } from "../../src/formats/write-options.js";
import { UnsupportedError } from "../../src/graph/errors.js";
import { html, present } from "../dom.js";
import type { Options, Result } from "../worker.js";
import { outputName } from "./code.js";

type Model = Result<"inspect">;

type Target = Model["targets"][number];

const WEIGHTS = [undefined, ...weightTypes];

function verdictOf({ converts, blockers }: Target): HTMLElement {
  if (converts) return html("span", { className: "good" }, "converts");
  const needsSizes = blockers.every(({ remedy }) => remedy?.includes("--dim"));
  return needsSizes
    ? html("span", { className: "warn" }, "needs sizes")
    : html("span", { className: "bad" }, "blocked");
}

function targetChoice(target: Target) {
  const radio = html("input", { type: "radio", name: "target", value: target.format });
  const label = html("label", {}, radio, html("b", {}, target.label), verdictOf(target));
  const reasons = target.converts ? [] : new UnsupportedError(target.blockers).message.split("\n").slice(1);
  const list = html("ul", { className: "blockers" }, ...reasons.map((line) => html("li", {}, line.trim())));
  return { ...target, radio, label, list };
}

export function showOptions(form: HTMLFormElement, name: string, model: Model, onConvert: (options: Options) => void) {
  const targets = model.targets.map(targetChoice);
  const usable = targets.filter(({ converts }) => converts);
  (usable.find(({ isSuggested }) => isSuggested) ?? usable[0] ?? targets[0]).radio.checked = true;
  const chosen = () => targets.find(({ radio }) => radio.checked) ?? targets[0];

  const dynamic = model.inputs.flatMap(({ shape }) => shape.filter((size) => typeof size === "string"));
  const sizes = new Map(
    dynamic
      .filter((dim) => dim !== "?")
      .map((dim) => [dim, html("input", { type: "number", min: "1", step: "1", placeholder: "any" })]),
  );
  const weights = html("select", {}, ...WEIGHTS.map((type) => html("option", {}, type ?? "unchanged")));
  const unroll = html("input", { type: "checkbox" });

  const update = () => {
    weights.disabled = !chosen().options.includes("weights");
    unroll.disabled = !chosen().options.includes("unroll");
    for (const { radio, list, converts } of targets) list.hidden = converts || !radio.checked;
  };
  update();
  form.onchange = update;
  form.onsubmit = (event) => {
    event.preventDefault();
    const fixed = [...sizes].filter(([, input]) => input.value !== "");
    onConvert({
      to: chosen().format,
      output: outputName(name, chosen().suffix),
      dims: Object.fromEntries(fixed.map(([dim, input]) => [dim, input.valueAsNumber])),
      weights: weights.disabled ? undefined : WEIGHTS[weights.selectedIndex],
      unroll: !unroll.disabled && unroll.checked,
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
