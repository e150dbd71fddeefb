import type { ModelFile } from "../../formats/model-file.js";
import { EvaluationError } from "../../graph/errors.js";
import type { Role, Session } from "../engine.js";
import { RuntimeCrash, type RuntimeFiles, threadedSession } from "./threaded-session.js";

/** A runtime in WebAssembly, and what it can take of one file. */
export interface Attempt<Job> {
  readonly runtime: string;
  readonly files: () => RuntimeFiles;
  /** Why the runtime cannot run the file rightly, as a clause, if that can be told without loading it. */
  readonly obstacle: string | undefined;
  /** Matches the errors in loading that come of what this build leaves out, and say nothing against the file. */
  readonly limits: RegExp;
  job(): Job;
}

/** The runtimes have 32-bit memory, and hold a model's weights up to three times. */
const MAX_BYTES = 700e6;

/** Gives a session, or a sentence that says why there is none. */
export async function openInWebAssembly<Job>(
  file: ModelFile,
  role: Role,
  { runtime, files, obstacle, limits, job }: Attempt<Job>,
): Promise<Session | string> {
  const declined = (reason: string) => `${runtime} in WebAssembly does not run ${file.label}: ${reason}.`;
  if (file.bytes > MAX_BYTES) return declined(`it is larger than ${MAX_BYTES / 1e6} MB`);
  if (obstacle) return declined(obstacle);
  const task = job();
  try {
    return await threadedSession(files(), task);
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    const turnedDown = error instanceof EvaluationError && !(error instanceof RuntimeCrash);
    const isOnTrial = role === "converted" || role === "for a device";
    if (isOnTrial && turnedDown && !limits.test(error.message)) throw error;
    return declined(error.message.replace(/\.$/, ""));
  }
}
