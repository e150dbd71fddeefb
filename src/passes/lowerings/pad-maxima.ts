/** A maximum pads with -∞, which XNNPACK does not take, and which ruins the range that another quantiser finds. */
import * as D from "../../graph/dim.js";
import { type Call, producedBy, type Value } from "../../graph/graph.js";
import { imageShape, isUnpadded, padSpatial, spatialOf } from "../../ops/windows.js";
import type { Lowering } from "../capabilities.js";

function neverNegative(x: Value): boolean {
  const source = producedBy(x, "unsqueeze", "reshape", "transpose")?.inputs[0] ?? x;
  return !!producedBy(source, "relu") || (producedBy(source, "clip")?.attrs.min ?? -1) >= 0;
}

function paddingOf(call: Call): readonly number[] | undefined {
  if (call.op !== "max_pool" || call.attrs.ceil || isUnpadded(call.attrs)) return undefined;
  return call.attrs.pads === "same" ? undefined : call.attrs.pads;
}

/** max_pool(relu(x), pads)   →   max_pool(pad(relu(x), 0)) */
export const padMaximaWithZeros: Lowering = (b, call) => {
  const pads = paddingOf(call);
  const [x] = call.inputs;
  if (call.op !== "max_pool" || !pads || !neverNegative(x)) return undefined;
  return b.op("max_pool", [padSpatial(b, x, pads, call.attrs.layout)], { ...call.attrs, pads: pads.map(() => 0) });
};

/** Padding of up to half a window may mirror the image, since the window then holds those elements anyway. */
export const padMaximaByMirror: Lowering = (b, call) => {
  const pads = paddingOf(call);
  if (call.op !== "max_pool" || !pads) return undefined;
  const [x] = call.inputs;
  const { kernel, dilations, layout } = call.attrs;
  const sizes = spatialOf(x.shape, layout);
  const axes = kernel.length;
  const fits = (amount: number, i: number) =>
    2 * amount <= kernel[i % axes] && dilations[i % axes] === 1 && (amount <= 1 || D.atMost(amount, sizes[i % axes]));
  if (!pads.every(fits)) return undefined;
  const [before, after] = [pads.slice(0, axes), pads.slice(axes)].map((side) => imageShape(0, 0, side, layout));
  return b.op("max_pool", [b.pad(x, before, after, undefined, "symmetric")], {
    ...call.attrs,
    pads: pads.map(() => 0),
  });
};
