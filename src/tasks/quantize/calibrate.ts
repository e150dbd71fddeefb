/** Two passes over the samples. The first finds ranges and moments; the second tries narrower ranges, and the rounded weights. */
import type { Node } from "../../graph/graph.js";
import { type Calibration, isBounded, type SiteFigures } from "../../passes/quantization/calibration.js";
import { blockSizes, blocksFrom } from "../../passes/quantization/covariance.js";
import { hull, overlap, type Range, reachOf, within } from "../../passes/quantization/grid.js";
import { neededRanges } from "../../passes/quantization/needed-range.js";
import type { Network, Site } from "../../passes/quantization/network.js";
import { type RoundedWeights, roundWeights } from "../../passes/quantization/round-weights.js";
import { clippingTap, countTap, driftTap, extremesTap, momentsTap } from "../../passes/quantization/taps.js";
import { allWeights, featureAxisOf, isLayer, type Weights } from "../../passes/quantization/weights.js";
import { observe, tapsFor } from "./observe.js";
import type { Reference } from "./reference.js";
import type { GraphRunner } from "./run-graph.js";

/** The shares of a range that are tried in its place. */
const NARROWINGS = [0.8, 0.62, 0.48, 0.36];
/** In a smaller tensor, the samples' extremes are no outliers. */
const FEWEST_TO_CLIP = 2048;
/** What is cut off a peak does this many times the harm of as much noise that is spread over all elements. */
const CLIPPING_WEIGHT = 2;
/** 16 bits have room for values this many times as large as any that was seen, or that an activation tells apart. */
const HEADROOM = 2;
/** A bias gets no more levels than this, on the finest grid that its layer's operand could have. */
const BIAS_LEVELS = 2 ** 30;

/** Those of the readers whose every result comes from all the channels that they take. */
function denseLayers({ readers, tensor, depthAxis }: Weights) {
  const depth = depthAxis === undefined ? 0 : tensor.shape[depthAxis];
  const layers = readers.filter(isLayer).filter((layer) => layer.inputs[0].shape[featureAxisOf(layer)] === depth);
  return { depth, layers: depth > 1 ? layers : [] };
}

/** The range, with the end that reaches furthest from zero pulled in to this share, and the other to no more than that. */
const narrowed = (range: Range, share: number) => within(range, share * reachOf(range));

/** `losses` are what each narrowing cuts off, in one call. */
function bestRange({ narrow, elements }: SiteFigures, losses: readonly number[]): Range {
  const errorOf = ({ low, high }: Range, loss: number) =>
    (elements * ((high - low) / 255) ** 2) / 12 + CLIPPING_WEIGHT * loss;
  const candidates = [1, ...NARROWINGS].map((share) => narrowed(narrow, share));
  const errors = candidates.map((range, i) => errorOf(range, losses[i - 1] ?? 0));
  return candidates[errors.indexOf(Math.min(...errors))];
}

function leastScales(weights: Weights, inputOf: (layer: Node) => SiteFigures | undefined): number[] {
  const scales = new Array<number>(weights.tensor.shape[weights.axis]).fill(0);
  for (const layer of weights.readers.filter(isLayer)) {
    const input = inputOf(layer);
    if (!isBounded(input)) continue;
    const finest = (Math.min(...NARROWINGS) * (input.narrow.high - input.narrow.low)) / 255 || 1;
    for (const [i, bias] of layer.inputs[2].constant?.numbers().entries() ?? []) {
      scales[i % scales.length] = Math.max(scales[i % scales.length], Math.abs(bias) / finest / BIAS_LEVELS);
    }
  }
  return scales;
}

/** Without `scales`, no site is looked at, so no kernel can have fixed scales. */
export async function calibrate(
  network: Network,
  reference: Reference,
  runner: GraphRunner,
  { scales }: { scales: boolean },
): Promise<Calibration> {
  const calls = reference.at(reference.calibrating);
  const all = allWeights(network.weights);
  const watched = scales ? network.sites : [];
  const extremes = tapsFor(watched, ({ origins }) => origins.map(extremesTap));
  const counts = tapsFor(watched, ({ origins }) => origins.map(countTap));
  const moments = tapsFor(all, (weights) => {
    const { depth, layers } = denseLayers(weights);
    return layers.map((layer) => momentsTap(layer, featureAxisOf(layer), blockSizes(depth)));
  });
  const first = await observe(network.graph, calls, runner, "Finding ranges", [extremes, counts, moments]);

  const neededOf = neededRanges(network.nodes, network.uses);
  const sites = new Map<Site, SiteFigures>();
  for (const site of watched) {
    const [high = 0, negated = 0] = first(extremes, site) ?? [];
    const seen = hull({ low: -negated, high }, { low: 0, high: 0 });
    const narrow = overlap(seen, site.origins.map(neededOf).reduce(hull));
    const wide = { low: HEADROOM * narrow.low, high: HEADROOM * narrow.high };
    sites.set(site, { wide, narrow, elements: (first(counts, site)?.[0] ?? 0) / calls.length });
  }

  runner.step("Rounding the weights");
  const inputOf = ({ inputs: [x] }: Node) => (x.constant ? undefined : sites.get(network.siteOf(x)));
  const rounded = new Map<Weights, RoundedWeights>();
  for (const weights of all) {
    const figures = first(moments, weights);
    const blocks = figures ? blocksFrom(figures, denseLayers(weights).depth) : undefined;
    rounded.set(weights, roundWeights(weights, { blocks, leastScales: leastScales(weights, inputOf) }));
  }

  const clippings = tapsFor(watched, (site) => {
    const figures = sites.get(site);
    if (!isBounded(figures) || figures.elements < FEWEST_TO_CLIP * site.origins.length) return [];
    const candidates = NARROWINGS.map((share) => narrowed(figures.narrow, share));
    return site.origins.map((origin) => clippingTap(origin, figures.narrow, candidates));
  });
  const errors = tapsFor(all, (weights) => {
    const error = rounded.get(weights)?.error;
    return error ? weights.readers.filter(isLayer).map((layer) => driftTap(layer, featureAxisOf(layer), error)) : [];
  });
  const second = await observe(network.graph, calls, runner, "Correcting biases", [clippings, errors]);

  for (const [site, figures] of sites) {
    const losses = second(clippings, site)?.map((loss) => loss / calls.length);
    if (losses) sites.set(site, { ...figures, narrow: bestRange(figures, [...losses]) });
  }
  const drifts = new Map<Node, number[]>();
  for (const weights of all) {
    const [count, ...sums] = second(errors, weights) ?? [];
    const means = sums.map((sum) => (Number.isFinite(sum / count) ? sum / count : 0));
    for (const layer of weights.readers.filter(isLayer)) drifts.set(layer, means);
  }
  return { sites, weights: rounded, drifts };
}

/** Without data, each weight is rounded to its nearest level. */
export const withoutData = (network: Network): Calibration => ({
  sites: new Map(),
  weights: new Map(allWeights(network.weights).map((weights) => [weights, roundWeights(weights)])),
  drifts: new Map(),
});
