import type { Engine, Session } from "../engines/engine.js";
import { interpreterSession } from "../engines/interpreter.js";
import type { ModelFile } from "../formats/model-file.js";

/** Loads a model in the first of `engines` that can run it as it was read, or else in the interpreter. */
export async function openSession(file: ModelFile, engines: readonly Engine[], notes: string[]): Promise<Session> {
  // Reading comes first, so that no runtime sees a file that is damaged or names a path outside its folder.
  const model = await file.modelIfSupported();
  const takesCuts = file.descriptor.hasOpenInterface;
  for (const engine of engines) {
    const session = await engine(file);
    if (typeof session === "string") notes.push(session);
    if (typeof session !== "object") continue;
    const [taken, offered] = [new Set(session.inputs), new Set(model?.inputs ?? session.inputs)];
    const sameInputs =
      session.inputs.every((name) => offered.has(name)) &&
      [...offered].every((name) => taken.has(name) || model?.states.includes(name));
    if (sameInputs && (takesCuts || !file.options.outputs)) return session;
    await session.close();
    notes.push(`${session.engine} runs only the whole of ${file.label}, not the part that was read.`);
    break;
  }
  return interpreterSession(await file.model());
}
