// The choice of a target and a device, with what stands in the way of each.
import { type Blocker, UnsupportedError } from "../../src/graph/errors.js";
import { html } from "../dom.js";
import { inPageWords, labelOf, type Options } from "../options.js";
import type { OpenModel } from "../work/worker.js";
import { type Field, labelled, listOf } from "./controls.js";

const MOST_NAMES = 3;

const VERDICTS = { good: "converts", warn: "needs sizes", bad: "blocked" };

/** Without the requests for sizes that the options meet. */
function remaining(blockers: readonly Blocker[], { dims = {}, stream = {} }: Options): Blocker[] {
  const isOpen = (dim: string) => !Object.hasOwn(dims, dim) && !Object.hasOwn(stream, dim);
  return blockers
    .map((blocker) => ({ ...blocker, dims: blocker.dims?.filter(isOpen) }))
    .filter((blocker) => blocker.dims?.length !== 0);
}

function verdictOf(blockers: readonly Blocker[]): keyof typeof VERDICTS {
  if (blockers.length === 0) return "good";
  return blockers.every(({ dims }) => dims) ? "warn" : "bad";
}

/** One line for each kind of blocker, and one for all the sizes that are asked for. */
export function blockerLines(blockers: readonly Blocker[], labelOfDim = (dim: string) => dim): string[] {
  const dims = [...new Set(blockers.flatMap((blocker) => blocker.dims?.map(labelOfDim) ?? []))];
  const others = blockers.filter((blocker) => !blocker.dims);
  const lines = new UnsupportedError(others).message.split("\n").slice(1);
  const more = dims.length > MOST_NAMES ? ` and ${dims.length - MOST_NAMES} more` : "";
  const request = `It needs fixed sizes. Under “${labelOf("dims")}”, fill in ${dims.slice(0, MOST_NAMES).join(", ")}${more}.`;
  return [...lines.map((line) => inPageWords(line.trim())), ...(dims.length > 0 ? [request] : [])];
}

export function targetFields({ targets }: OpenModel, labelOfDim: (dim: string) => string) {
  const choices = targets.map((target) => ({
    target,
    radio: html("input", { type: "radio", name: "target", value: target.format }),
    verdict: html("span", {}),
    devices: listOf(
      "any",
      target.devices.map((device) => [device, device.label] as const),
    ),
  }));
  const usable = choices.filter(({ target }) => target.converts);
  (usable.find(({ target }) => target.isSuggested) ?? usable[0] ?? choices[0]).radio.checked = true;
  const chosen = () => choices.find(({ radio }) => radio.checked) ?? choices[0];

  const cards = choices.map(({ target, radio, verdict }) =>
    html("label", {}, radio, html("b", {}, target.label), verdict),
  );
  const format: Field = {
    element: html("fieldset", {}, html("legend", {}, labelOf("to")), html("div", { className: "targets" }, ...cards)),
    read: () => ({ to: chosen().target.format }),
  };
  const devices = choices.map(
    ({ target, devices }): Field => ({
      element: labelled(labelOf("device"), devices.element),
      applies: ({ to }) => to === target.format && target.devices.length > 0,
      read: () => ({ device: devices.chosen()?.name }),
    }),
  );
  const warnings = html("ul", { className: "blockers" });

  function showVerdicts(options: Options): void {
    const blockersOf = ({ target, devices }: (typeof choices)[number]) =>
      remaining((devices.chosen() ?? target).blockers, options);
    for (const choice of choices) {
      const verdict = verdictOf(blockersOf(choice));
      Object.assign(choice.verdict, { className: verdict, textContent: VERDICTS[verdict] });
    }
    const lines = blockerLines(blockersOf(chosen()), labelOfDim);
    warnings.replaceChildren(...lines.map((line) => html("li", {}, line)));
    warnings.hidden = lines.length === 0;
  }

  return { fields: [format, ...devices], warnings, showVerdicts, suffix: () => chosen().target.suffix };
}
