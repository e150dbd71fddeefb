/** What the samples have shown of a network, and the grids that follow from it. */
import type { Node } from "../../graph/graph.js";
import { type Grid, gridOver, type Range, reachOf } from "./grid.js";
import type { Network, Site } from "./network.js";
import type { RoundedWeights } from "./round-weights.js";
import type { Width } from "./scheme.js";
import type { Weights } from "./weights.js";

export interface SiteFigures {
  /** The range for 16 bits, which has room past what was seen. */
  readonly wide: Range;
  /** The range on which 8 bits are best spent. */
  readonly narrow: Range;
  /** In one call, over all the steps of a loop. */
  readonly elements: number;
}

export interface Calibration {
  /** Empty without data, when no kernel can have fixed scales. */
  readonly sites: ReadonlyMap<Site, SiteFigures>;
  readonly weights: ReadonlyMap<Weights, RoundedWeights>;
  /** For each channel of a layer, the mean of what its rounded weights add to the result. */
  readonly drifts: ReadonlyMap<Node, readonly number[]>;
}

/** No grid holds a site that has been infinite, or that no sample has reached. */
export const isBounded = (figures: SiteFigures | undefined): figures is SiteFigures =>
  !!figures && figures.elements > 0 && reachOf(figures.wide) < 2 ** 100;

export function gridFor({ scheme }: Network, calibration: Calibration, site: Site, width: Width): Grid {
  const producer = site.origins.length === 1 ? site.origins[0].producer : undefined;
  const fixed = producer && scheme.fixedGrid?.(producer, width);
  if (fixed) return fixed;
  const figures = calibration.sites.get(site);
  if (!figures) throw new Error("A site has not been calibrated");
  if (width === "int8") return gridOver(figures.narrow, scheme.levels, scheme.isSymmetric);
  return gridOver(figures.wide, width);
}
