// Takes the files that the user chooses or drops.
import { attempt, cancel, showAlert } from "./activity.js";
import { button, byId, html } from "./dom.js";
import { chosenFiles, completed, droppedFiles, exampleFiles, type Files, rearranged } from "./files.js";
import { JobError } from "./job.js";
import { openModel } from "./workspace.js";

const fileInput = byId("files", HTMLInputElement);

/** A model that waits for one more of its files. */
let incomplete: { files: Files; missing: string } | undefined;

function askFor(files: Files, missing: string): void {
  incomplete = { files, missing };
  const request = `The model keeps a part of itself in the file "${missing}". Add it, with any others that belong to it.`;
  showAlert(
    html(
      "div",
      { className: "request" },
      request,
      button("Add files", () => fileInput.click()),
    ),
  );
}

async function open(files: Files): Promise<void> {
  incomplete = undefined;
  try {
    await openModel(files);
  } catch (error) {
    const missing = error instanceof JobError ? error.failure.missing : undefined;
    const isArchive = [...files.keys()].some((path) => /^[^/]*\.zip$/i.test(path));
    if (missing === undefined || isArchive) throw error;
    const moved = rearranged(files, missing);
    if (moved) await open(moved);
    else askFor(files, missing);
  }
}

/** Files among which is the one that was asked for complete that model. Any others are a new one. */
async function receive(arriving: Files | Promise<Files>): Promise<void> {
  const files = await arriving;
  if (files.size > 0) await open((incomplete && completed(incomplete.files, incomplete.missing, files)) ?? files);
}

for (const id of ["files", "folder"]) {
  const input = byId(id, HTMLInputElement);
  byId(`choose-${id}`, HTMLElement).onclick = () => input.click();
  input.onchange = () => {
    attempt(receive(chosenFiles(input.files)));
    input.value = "";
  };
}
byId("example", HTMLElement).onclick = () => attempt(receive(exampleFiles()));
byId("cancel", HTMLElement).onclick = () => cancel();
addEventListener("keydown", ({ key }) => key === "Escape" && cancel());

for (const type of ["dragover", "dragleave", "drop"] as const) {
  addEventListener(type, (event) => {
    // The field for calibration data takes a drop itself.
    const isOnField = event.target instanceof HTMLInputElement && event.target.type === "file";
    if (!event.dataTransfer?.types.includes("Files")) return;
    document.body.classList.toggle("dragging", type === "dragover" && !isOnField);
    if (isOnField) return;
    event.preventDefault();
    if (type === "drop") attempt(receive(droppedFiles(event.dataTransfer)));
  });
}
