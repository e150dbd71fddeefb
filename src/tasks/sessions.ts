import type { Engine, Role, Session } from "../engines/engine.js";
import { interpreterSession } from "../engines/interpreter.js";
import type { ModelFile } from "../formats/model-file.js";
import type { Model } from "../graph/graph.js";

/**
 * Loads a model in the first of `engines` that can run it as it was read, or else in the interpreter.
 * Why an engine was passed over goes into `notes`.
 */
export async function openSession(
  file: ModelFile,
  engines: readonly Engine[],
  role: Role,
  notes: string[],
): Promise<Session> {
  // Reading comes first, so that no runtime sees a file that is damaged or names a path outside its folder.
  const model = await file.modelIfSupported();
  const outputsAreCut = file.options.outputs !== undefined && !file.descriptor.hasOpenInterface;
  for (const engine of engines) {
    const session = await engine(file, role);
    if (typeof session === "string") notes.push(session);
    if (typeof session !== "object") continue;
    if (!outputsAreCut && (!model || takesInputsOf(session, model))) return session;
    await session.close();
    notes.push(`${session.engine} runs only the whole of ${file.label}, not the part that was read.`);
    break;
  }
  return interpreterSession(await file.model());
}

function takesInputsOf(session: Session, { inputs, states }: Model): boolean {
  const taken = new Set(session.inputs);
  const offered = new Set(inputs);
  return (
    session.inputs.every((name) => offered.has(name)) &&
    inputs.every((name) => taken.has(name) || states.includes(name))
  );
}
