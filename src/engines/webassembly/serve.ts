/** The inside of a runtime's thread. */
import { EvaluationError } from "../../graph/errors.js";
import type { Session } from "../engine.js";
import { ownerPort } from "./host.js";
import { pack, type Reply, type Request, type Results, unpack } from "./messages.js";

/** Serves the one model that `load` opens. An `EvaluationError` is the model's failure, and all else is a crash. */
export function serve<Job>(load: (job: Job, wasm: Uint8Array) => Promise<Session>): void {
  let session: Session;
  const answer = async (request: Request<Job>): Promise<Results[keyof Results]> => {
    switch (request.call) {
      case "load":
        session = await load(request.job, request.wasm);
        return { engine: session.engine, inputs: session.inputs };
      case "run":
        return pack(await session.run(unpack(request.feed)));
      case "time":
        return session.time(unpack(request.feed), request.calls);
    }
  };
  const failure = (error: unknown): Reply<never> => ({
    error: error instanceof Error ? error.message : `it threw ${error}`,
    crashed: !(error instanceof EvaluationError),
  });
  const port = ownerPort();
  port.listen((request: Request<Job>) =>
    answer(request).then(
      (result) => port.send({ result }),
      (error) => port.send(failure(error)),
    ),
  );
}

/** The runtimes report a model's failure as a plain `Error`. A trap, an abort or a full stack is of another class. */
export const isReport = (error: unknown): error is Error => error instanceof Error && error.name === "Error";
