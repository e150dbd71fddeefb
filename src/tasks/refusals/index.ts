import { UnsupportedError } from "../../graph/errors.js";
import type { Model } from "../../graph/graph.js";
import { allBlockers } from "./all-blockers.js";
import type { Refused } from "./conversion.js";
import { withTailRemedy } from "./tail.js";

/** The error that the user gets for a refusal. `model` is missing where it was the reader that refused. */
export async function explain(error: UnsupportedError, refused: Refused, model?: Model): Promise<UnsupportedError> {
  const blockers = await allBlockers(error, refused);
  return new UnsupportedError(
    model && refused.options.device ? await withTailRemedy(blockers, refused, model) : blockers,
  );
}
