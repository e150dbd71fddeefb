import type { Value } from "../../../../graph/graph.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { ensureLeastRank } from "../../../../ops/recipes/operands.js";
import type { OpTable } from "./table.js";

/** Each channel keeps its axis, with size 1. */
const channelsOf = (b: Builder, x: Value) => b.split(x, x.rank - 1, [1, 1, 1]);

const wrapped = (b: Builder, x: Value, period: number) => b.op("mod", [x, b.scalar(period, x.dtype)]);

/** The hue in turns, the greatest channel, and how far the least lies below it. */
function analyse(b: Builder, rgb: Value) {
  const [red, green, blue] = channelsOf(b, rgb);
  const value = b.max(b.max(red, green), blue);
  const chroma = b.sub(value, b.min(b.min(red, green), blue));
  const sextant = (start: number, rising: Value, falling: Value) => b.add(b.div(b.sub(rising, falling), chroma), start);
  const sextants = b.select(
    b.equal(red, value),
    sextant(0, green, blue),
    b.select(b.equal(green, value), sextant(2, blue, red), sextant(4, red, green)),
  );
  const hue = b.select(b.greater(chroma, 0), wrapped(b, b.div(sextants, 6), 1), 0);
  return { hue, value, chroma, saturation: b.select(b.greater(value, 0), b.div(chroma, value), 0) };
}

/** Over the six sextants of hue, each channel follows a trapezium. */
function compose(b: Builder, hue: Value, value: Value, chroma: Value): Value {
  const perChannel = (numbers: number[]) => b.vector(numbers, hue.dtype);
  const distance = b.abs(b.sub(b.mul(hue, 6), perChannel([3, 2, 4])));
  const level = b.clip(b.add(b.mul(distance, perChannel([1, -1, -1])), perChannel([-1, 2, 2])), 0, 1);
  return b.sub(value, b.mul(chroma, b.sub(1, level)));
}

export const colorOps: OpTable = {
  RGBToHSV({ b }, rgb) {
    const { hue, saturation, value } = analyse(b, rgb);
    return b.concat([hue, saturation, value], rgb.rank - 1);
  },
  HSVToRGB({ b }, hsv) {
    const [hue, saturation, value] = channelsOf(b, hsv);
    return compose(b, hue, value, b.mul(saturation, value));
  },
  AdjustHue({ b }, rgb, delta) {
    const { hue, value, chroma } = analyse(b, rgb);
    return compose(b, wrapped(b, b.add(hue, b.cast(delta, rgb.dtype)), 1), value, chroma);
  },
  AdjustSaturation({ b }, rgb, factor) {
    const { hue, value, saturation } = analyse(b, rgb);
    return compose(b, hue, value, b.mul(b.clip(b.mul(saturation, b.cast(factor, rgb.dtype)), 0, 1), value));
  },
  AdjustContrastv2({ b }, x, factor) {
    ensureLeastRank(x, 3);
    const mean = b.reduce("mean", x, [x.rank - 3, x.rank - 2], true);
    return b.add(b.mul(b.sub(x, mean), b.cast(factor, x.dtype)), mean);
  },
};
