import { button, counted, fileSize, html, present } from "../dom.js";
import type { Options } from "../options.js";
import type { Result } from "../work/worker.js";
import { commandLine } from "./code.js";
import { noteList, portTable, table } from "./model.js";
import { describeQuantization } from "./quantization.js";

function snippet(title: string, code: string): HTMLElement {
  const copy = button("Copy", () => navigator.clipboard.writeText(code).then(() => copy.replaceChildren("Copied")), {
    ariaLabel: `Copy: ${title}`,
  });
  return html("figure", {}, html("figcaption", {}, title, copy), html("pre", {}, code));
}

function describeVerification({ ok, engines, outputs, problems, cases, notes }: Result<"verify">) {
  const samples = counted(cases.filter(({ skipped }) => !skipped).length, "sample");
  const rows = outputs.map(({ name, largestError, problem }) => [
    name,
    html("code", {}, problem ?? `largest error ${largestError === 0 ? 0 : largestError.toExponential(1)}`),
  ]);
  return present([
    html("p", { className: ok ? "good" : "bad" }, ok ? `The answers agree on ${samples}.` : "The check did not pass."),
    table("Engines", [
      ["Source", engines.source],
      ["Result", engines.converted],
    ]),
    table("Errors", rows),
    noteList([...problems, ...notes]),
  ]);
}

export function clearResult(panel: HTMLElement): void {
  for (const link of panel.querySelectorAll("a")) URL.revokeObjectURL(link.href);
  panel.replaceChildren();
  panel.hidden = true;
}

function streamNotes({ stream }: Result<"convert">): string[] {
  if (!stream) return [];
  return [
    ...stream.outputs.map(
      ({ name, steps, delay }) => `Each call gives ${counted(steps, "step")} of ${name}, with a delay of ${delay}.`,
    ),
    ...stream.soFar.map((name) => `Each call gives ${name} for the sequence so far.`),
  ];
}

interface Listeners {
  onVerify(show: (verification: Result<"verify">) => void): void;
  onNode(name: string): void;
}

export function showResult(
  panel: HTMLElement,
  source: string,
  options: Options,
  result: Result<"convert">,
  { onVerify, onNode }: Listeners,
): void {
  const { name, blob } = result.download;
  const verdict = html("div", { id: "verdict", role: "status" });
  const verify = () => onVerify((verification) => verdict.replaceChildren(...describeVerification(verification)));
  const figures = [
    result.label,
    fileSize(result.bytes),
    counted(result.nodes, "node"),
    `${result.seconds.toFixed(2)} s`,
  ];
  panel.hidden = false;
  panel.replaceChildren(
    ...present([
      html(
        "div",
        { className: "headline" },
        html("div", {}, html("h2", {}, result.output), html("p", { className: "muted" }, figures.join(" · "))),
        html(
          "div",
          { className: "buttons" },
          button("Verify", verify),
          html("a", { className: "button primary", href: URL.createObjectURL(blob), download: name }, "Download"),
        ),
      ),
      html("details", {}, html("summary", {}, "Inputs and outputs"), portTable(result)),
      noteList([...streamNotes(result), ...result.notes]),
      result.quantization && describeQuantization(result.quantization, onNode),
      verdict,
      snippet("The same from the command line", commandLine(source, result.output, options)),
      snippet("Run it in Python", result.python),
    ]),
  );
}
