/**
 * A conversion stops at its first stage that fails. This looks past that stage, so that the user does not mend one
 * thing only to hear of the next: past the reader to the target, and past a request for sizes to what sizes cannot mend.
 */
import type { ReadOptions } from "../../formats/format.js";
import { PartlyRead } from "../../formats/reading/blocked.js";
import { type Blocker, TensorferryError, UnsupportedError } from "../../graph/errors.js";
import { asksForSizes, type Refused } from "./conversion.js";

/** A model may reject the smaller ones, as a convolution does. */
const TRIAL_SIZES = [1, 16, 64, 224];
/** What stops the conversion at this many sizes does not come from the size. */
const SIZES_AGREEING = 2;
/** With some sizes fixed, a later stage may ask for more. */
const MOST_REQUESTS = 3;

const keyOf = ({ op, node }: Blocker) => `${op}\n${node}`;

/** Undefined where the attempt fails in another way. */
async function blockersOf(attempt: () => Promise<unknown>, refused: Refused): Promise<readonly Blocker[] | undefined> {
  try {
    await attempt();
    return [];
  } catch (error) {
    if (!(error instanceof TensorferryError)) throw error;
    return error instanceof UnsupportedError ? withTargets(error, refused) : undefined;
  }
}

async function withTargets(error: UnsupportedError, refused: Refused): Promise<readonly Blocker[]> {
  if (!(error instanceof PartlyRead)) return error.blockers;
  const further = (await blockersOf(() => refused.tryPart(error.part()), refused)) ?? [];
  // What names no node is about the part's own outputs, which the model does not have.
  return [...error.blockers, ...further.filter((blocker) => blocker.node || asksForSizes(blocker))];
}

/** What is left in the way once every dimension that is asked for has the given size. */
async function blockersAt(size: number, first: readonly Blocker[], refused: Refused) {
  let options: ReadOptions = refused.options;
  let blockers: readonly Blocker[] | undefined = first;
  for (let request = 0; request < MOST_REQUESTS && blockers?.some(asksForSizes); request++) {
    const asked = blockers.flatMap(({ dims = [] }) => dims.map((name) => [name, size]));
    options = { ...options, dims: { ...options.dims, ...Object.fromEntries(asked) } };
    blockers = await blockersOf(async () => refused.tryWhole(await refused.read(options)), refused);
  }
  return blockers?.filter((blocker) => !asksForSizes(blocker));
}

/** The blockers that no sizes would remove. */
async function lastingBlockers(first: readonly Blocker[], refused: Refused): Promise<Blocker[]> {
  const rounds: Blocker[][] = [];
  for (const size of TRIAL_SIZES) {
    const found = await blockersAt(size, first, refused);
    if (found) rounds.push(found);
    if (found?.length === 0 || rounds.length === SIZES_AGREEING) break;
  }
  const keys = rounds.map((blockers) => new Set(blockers.map(keyOf)));
  const lasting = rounds[0]?.filter((blocker) => keys.every((found) => found.has(keyOf(blocker))));
  return lasting ?? first.filter((blocker) => !asksForSizes(blocker));
}

export async function allBlockers(error: UnsupportedError, refused: Refused): Promise<readonly Blocker[]> {
  const blockers = await withTargets(error, refused);
  const lasting = blockers.some(asksForSizes) ? await lastingBlockers(blockers, refused) : [];
  return lasting.length > 0 ? lasting : blockers;
}
