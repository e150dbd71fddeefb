// Runs one job at a time, and shows its progress or its failure.
import { byId, type Content, html, present } from "./dom.js";
import { blockerLines } from "./form/targets.js";
import { JobError, runJob } from "./job.js";
import { inPageWords } from "./options.js";
import type { Request, Result, Task } from "./work/worker.js";

const busy = byId("busy", HTMLElement);
const step = byId("step", HTMLElement);
const alert = byId("error", HTMLElement);

let current: { task: Task; controller: AbortController } | undefined;

/** Stops the job, unless it is the task to `spare`. */
export function cancel(spare?: Task): void {
  if (current?.task !== spare) current?.controller.abort();
}

export function showAlert(...content: Content[]): void {
  alert.replaceChildren(...present(content));
  alert.scrollIntoView({ block: "nearest" });
}

function describe(error: unknown): string {
  const blockers = error instanceof JobError && error.failure.blockers;
  if (blockers) return ["The model cannot be converted:", ...blockerLines(blockers)].join("\n  ");
  return inPageWords(error instanceof Error ? error.message : String(error));
}

/** Gives nothing if the job is cancelled. */
export async function perform<T extends Task>(task: T, request: Request<T>): Promise<Result<T> | undefined> {
  cancel();
  const own = { task, controller: new AbortController() };
  const { signal } = own.controller;
  current = own;
  alert.replaceChildren();
  busy.hidden = false;
  step.textContent = "Loading";
  try {
    return await runJob(task, request, (text) => step.replaceChildren(text), signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    return undefined;
  } finally {
    if (current === own) busy.hidden = true;
  }
}

/** Shows the failure of what the user has started. */
export function attempt(action: Promise<unknown>): void {
  action.catch((error) => showAlert(html("pre", {}, describe(error))));
}
