/**
 * A few units of an LSTM's cell may count up into the hundreds, while all others stay near 1. Even 16 bits cannot serve both,
 * and it is mostly better to cut the few off. This finds by trial where to cut.
 */
import { accumulatingSites } from "../../passes/quantization/accumulators.js";
import { type Calibration, isBounded } from "../../passes/quantization/calibration.js";
import { reachOf, within } from "../../passes/quantization/grid.js";
import type { Network } from "../../passes/quantization/network.js";

const MOST_HALVINGS = 8;
/** A cut has to leave at most this share of the noise. */
const WORTHWHILE = 0.8;

/** `noiseOf` measures the model with all its kernels wide. There is no need to go below `enough`. */
export async function limitStates(
  network: Network,
  calibration: Calibration,
  noiseOf: (candidate: Calibration) => Promise<number>,
  enough: number,
): Promise<Calibration> {
  const states = [...accumulatingSites(network)].flatMap((site) => {
    const figures = calibration.sites.get(site);
    return isBounded(figures) ? [{ site, figures }] : [];
  });
  if (states.length === 0) return calibration;
  const widest = states.reduce((most, { figures }) => Math.max(most, reachOf(figures.wide)), 0);
  let best = { calibration, noise: await noiseOf(calibration), halvings: 0 };
  for (let halvings = 1; halvings <= Math.min(best.halvings + 2, MOST_HALVINGS) && best.noise > enough; halvings++) {
    const sites = new Map(calibration.sites);
    for (const { site, figures } of states)
      sites.set(site, { ...figures, wide: within(figures.wide, widest / 2 ** halvings) });
    const candidate = { ...calibration, sites };
    const noise = await noiseOf(candidate);
    if (noise < WORTHWHILE * best.noise) best = { calibration: candidate, noise, halvings };
  }
  return best.calibration;
}
