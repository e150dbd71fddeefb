import { byId, html } from "./dom.js";
import { chosenFiles, droppedFiles, exampleFiles, type Files } from "./files.js";
import { showGraphs } from "./graph/view.js";
import { runJob } from "./job.js";
import { modelName } from "./panels/code.js";
import { showModel } from "./panels/model.js";
import { showOptions } from "./panels/options.js";
import { showResult } from "./panels/result.js";
import type { Options, Request, Result, Task } from "./worker.js";

const [workspace, busy, step, error, modelPanel, resultPanel, graphPanel] = [
  "workspace",
  "busy",
  "step",
  "error",
  "model",
  "result",
  "graph",
].map((id) => byId(id, HTMLElement));

let current = new AbortController();

/** Runs one job at a time, and shows its progress or its failure. */
async function perform<T extends Task>(
  task: T,
  request: Request<T> | Promise<Request<T>>,
  show: (result: Result<T>, request: Request<T>) => void,
): Promise<void> {
  current.abort();
  const own = new AbortController();
  current = own;
  error.replaceChildren();
  busy.hidden = false;
  step.textContent = "Loading";
  try {
    const ready = await request;
    show(await runJob(task, ready, (text) => step.replaceChildren(text), own.signal), ready);
  } catch (failure) {
    if (own.signal.aborted) return;
    error.append(html("pre", {}, failure instanceof Error ? failure.message : String(failure)));
    error.scrollIntoView({ block: "nearest" });
  } finally {
    if (current === own) busy.hidden = true;
  }
}

function open(source: Files | Promise<Files>, signature?: string): void {
  workspace.hidden = true;
  const request = Promise.resolve(source).then((files) => ({ files, options: { signature } }));
  perform("inspect", request, (model, { files }) => {
    const name = modelName(files);
    const forget = () => {
      resultPanel.hidden = true;
      showGraphs(graphPanel, model.diagram);
    };
    const convert = (options: Options) => {
      forget();
      perform("convert", { files, options }, (result) => {
        const converted = result.download.blob;
        showResult(resultPanel, name, options, result, (show) =>
          perform("verify", { files, converted, options }, show),
        );
        showGraphs(graphPanel, model.diagram, result.diagram);
        resultPanel.focus();
      });
    };
    workspace.hidden = false;
    showModel(modelPanel, name, model, signature, (chosen) => open(files, chosen));
    showOptions(byId("options", HTMLFormElement), name, model, (options) => convert({ ...options, signature }));
    forget();
    modelPanel.focus({ preventScroll: true });
  });
}

for (const id of ["files", "folder"]) {
  const input = byId(id, HTMLInputElement);
  byId(`choose-${id}`, HTMLElement).onclick = () => input.click();
  input.onchange = () => {
    open(chosenFiles(input.files));
    input.value = "";
  };
}
byId("example", HTMLElement).onclick = () => open(exampleFiles());
byId("cancel", HTMLElement).onclick = () => current.abort();
addEventListener("keydown", ({ key }) => key === "Escape" && current.abort());

for (const type of ["dragover", "dragleave", "drop"] as const) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") open(droppedFiles(event.dataTransfer));
  });
}
