/**
 * A driver rounds an angle as it takes the whole turns off, so a sine is off by 0.002 at 30,000, and by any amount past 10⁷.
 * What a layer gives is far from there, but a model's inputs can be anything, such as a timestamp. For angles that come from
 * those, the file takes the turns off. It writes the angle in base 2048, and knows the part of a turn that each place is worth:
 *
 *   sin(x)   →   sin(2π · frac(Σ digit[j] · frac(2048^j / 2π)) + frac(x))
 *
 * What is left goes into a series, since a driver may be off by 0.0005 at any angle.
 */
import { allNodes, type OpName, type Value } from "../../../../../graph/graph.js";
import { indices } from "../../../../../graph/shape.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import { cosineBySeries, LARGEST_ANGLE, sineBySeries } from "../../../../../ops/recipes/wave-series.js";
import type { Pass } from "../../../../../passes/capabilities.js";
import { beforeLayers } from "../../../../../passes/leading-to.js";
import { liesWithin } from "../../../../../passes/lowerings/bounds.js";
import { rewrite } from "../../../../../passes/rewrite.js";

const SERIES: Partial<Record<OpName, typeof sineBySeries>> = {
  sin: sineBySeries,
  cos: cosineBySeries,
  tan: (b, angle) => b.div(sineBySeries(b, angle), cosineBySeries(b, angle)),
};

const DIGIT_BITS = 11;
const BASE = 2 ** DIGIT_BITS;
/** Enough for any float32. */
const PLACES = indices(12);

/** The first bits of 1 / 2π. */
const TURNS_PER_RADIAN = 0x28be60db9391054a7f09d5f47d4d377036d8a5664f10e410n;
const KNOWN_BITS = 192;

const TURNS_PER_PLACE = PLACES.map((place) => {
  const fraction = BigInt.asUintN(KNOWN_BITS, TURNS_PER_RADIAN << BigInt(DIGIT_BITS * place));
  return Number(fraction) / 2 ** KNOWN_BITS;
});

/** So few bits that a product with a digit is exact. */
const COARSE_TURNS = TURNS_PER_PLACE.map((turns) => Math.round(turns * BASE) / BASE);
const FINE_TURNS = TURNS_PER_PLACE.map((turns, place) => turns - COARSE_TURNS[place]);
const PLACE_SCALES = PLACES.map((place) => BASE ** -place);

function withoutTurns(b: Builder, angle: Value): Value {
  const round = (x: Value) => b.op("round", [x]);
  const fractionOf = (x: Value) => b.sub(x, round(x));
  const times = (x: Value, factors: readonly number[]) => b.mul(x, b.vector(factors, "float32"));
  const shifted = times(b.unsqueeze(angle, [-1]), PLACE_SCALES);
  const digits = b.sub(round(shifted), b.mul(round(b.mul(shifted, 1 / BASE)), BASE));
  const turns = b.add(fractionOf(times(digits, COARSE_TURNS)), times(digits, FINE_TURNS));
  return b.add(b.mul(fractionOf(b.sum(turns, [-1])), 2 * Math.PI), fractionOf(angle));
}

export const spellRawWaves: Pass = {
  name: "spell raw waves",
  run(graph) {
    const waves = allNodes(graph).filter(({ op, inputs: [x] }) => op in SERIES && x.dtype === "float32");
    const raw = new Set(beforeLayers(graph, waves));
    if (raw.size === 0) return graph;
    return rewrite(graph, (b, { op, inputs: [x] }, node) => {
      if (!raw.has(node)) return undefined;
      const isSmall = liesWithin(node.inputs[0], -LARGEST_ANGLE, LARGEST_ANGLE);
      return SERIES[op]?.(b, isSmall ? x : withoutTurns(b, x));
    });
  },
};
