// The open model: its description, the form, the result and the graph.
import { attempt, cancel, perform } from "./activity.js";
import { byId } from "./dom.js";
import type { Files } from "./files.js";
import { showForm } from "./form/index.js";
import { GraphView } from "./graph/view.js";
import type { Options } from "./options.js";
import { showModel } from "./panels/model.js";
import { clearResult, showResult } from "./panels/result.js";
import type { Choice } from "./work/opening.js";

const modelPanel = byId("model", HTMLElement);
const resultPanel = byId("result", HTMLElement);
const graph = new GraphView(byId("graph", HTMLElement));

/** A result belongs to the options that it was made with. */
function dropResult(): void {
  cancel("inspect");
  clearResult(resultPanel);
  graph.showResult(undefined);
}

async function convert(files: Files, name: string, options: Options): Promise<void> {
  dropResult();
  const result = await perform("convert", { files, options });
  if (!result) return;
  const converted = result.download.blob;
  showResult(resultPanel, name, options, result, {
    onVerify: (show) => attempt(perform("verify", { files, converted, options }).then((done) => done && show(done))),
    onNode: (node) => graph.revealNode(node),
  });
  graph.showResult(result.diagram);
  resultPanel.focus();
}

/** The model that is open stays so until this one has been read. */
export async function openModel(files: Files, choice?: Choice): Promise<void> {
  const model = await perform("inspect", { files, choice });
  if (!model) return;
  byId("workspace", HTMLElement).hidden = false;
  clearResult(resultPanel);
  showModel(modelPanel, model, (chosen) => openModel(files, chosen));
  showForm(byId("options", HTMLFormElement), model, {
    onChange: dropResult,
    onConvert: (options) => attempt(convert(files, model.name, options)),
  });
  graph.showSource(model.diagram);
  modelPanel.focus({ preventScroll: true });
}
