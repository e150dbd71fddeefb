import { type Blocker, TensorferryError, UnsupportedError } from "../graph/errors.js";
import type { Verification } from "./verify.js";

/** A conversion was to be verified, and did not pass. Nothing was written. */
export class VerificationError extends TensorferryError {
  override name = "VerificationError";

  constructor(readonly verification: Verification) {
    const outputs = verification.outputs.flatMap(({ name, problem }) => (problem ? [`${name}: ${problem}`] : []));
    const { source, converted } = verification.engines;
    const where = verification.differsAt ? [`The answers differ at ${verification.differsAt}`] : [];
    const lines = [
      ...verification.problems,
      ...outputs,
      ...where,
      `The source ran in ${source}, and the result in ${converted}`,
    ];
    super(["The result did not pass verification, and was not written:", ...lines].join("\n  "));
  }
}

export interface ErrorDescription {
  name: string;
  message: string;
  blockers?: readonly Blocker[];
  verification?: Verification;
}

/** Whatever was thrown, as plain data. */
export function describeError(error: unknown): ErrorDescription {
  if (!(error instanceof Error)) return { name: "Error", message: String(error) };
  return {
    name: error.name,
    message: error.message,
    blockers: error instanceof UnsupportedError ? error.blockers : undefined,
    verification: error instanceof VerificationError ? error.verification : undefined,
  };
}
