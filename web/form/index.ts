// The form. Which fields it has follows from the model, and from the descriptors of the formats.
import { html } from "../dom.js";
import type { Options } from "../options.js";
import { outputName } from "../panels/code.js";
import type { OpenModel } from "../work/worker.js";
import { optionGroups } from "./groups.js";
import { dynamicDims, sizeFields } from "./sizes.js";
import { targetFields } from "./targets.js";

interface Listeners {
  onChange(): void;
  onConvert(options: Options): void;
}

export function showForm(form: HTMLFormElement, model: OpenModel, { onChange, onConvert }: Listeners): void {
  const sizes = sizeFields(model.inputs);
  const targets = targetFields(model, sizes.labelOfDim);
  const groups = optionGroups(model, dynamicDims(model.inputs)).map(([title, fields]) => {
    const grid = html("div", { className: "fields" }, ...fields.map(({ element }) => element));
    return { fields, element: html("details", {}, html("summary", {}, title), grid) };
  });

  /** Shows the fields that apply, and gives what they say. */
  function update(): Options {
    const options: Options = { ...model.choice, output: outputName(model.name, targets.suffix()) };
    for (const field of [...targets.fields, sizes, ...groups.flatMap(({ fields }) => fields)]) {
      field.element.hidden = field.applies?.(options) === false;
      if (!field.element.hidden) Object.assign(options, field.read());
    }
    for (const { element, fields } of groups) element.hidden = fields.every((field) => field.element.hidden);
    targets.showVerdicts(options);
    return options;
  }

  form.replaceChildren(
    ...targets.fields.map(({ element }) => element),
    targets.warnings,
    sizes.element,
    ...groups.map(({ element }) => element),
    html("button", { className: "primary" }, "Convert"),
  );
  // The browser can point to a wrong value only in a field that is in sight.
  for (const folded of form.querySelectorAll("details")) {
    folded.addEventListener("invalid", () => folded.toggleAttribute("open", true), { capture: true });
  }
  update();
  form.oninput = () => {
    update();
    onChange();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    onConvert(update());
  };
}
