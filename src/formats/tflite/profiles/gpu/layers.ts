/** What the graph's layers and products put into a texture. */
import type { Call } from "../../../../graph/graph.js";
import { countOf } from "../../../../graph/tensor.js";
import { isDepthwise } from "../../../../passes/lowerings/windows.js";
import { fitsTexture, TEXTURE_SIDE, tapsOf, usesTexture, type Weights } from "./textures.js";

/** The axes are those of the second operand. */
export interface Layer extends Weights {
  readonly widthAxis: number;
  readonly depthAxis: number;
}

export function layerOf(call: Call): Layer | undefined {
  const [x, weights] = call.inputs;
  const sizes = weights?.shape.map(Number) ?? [];
  const last = sizes.length - 1;
  const along = (widthAxis: number, depthAxis: number, taps: number): Layer => {
    return { widthAxis, depthAxis, taps, width: sizes[widthAxis], depth: sizes[depthAxis] };
  };
  switch (call.op) {
    case "linear":
      if (!usesTexture(countOf(x.shape.slice(0, -1).map(Number)))) return undefined;
      return call.attrs.transposeB ? along(0, 1, 1) : along(1, 0, 1);
    case "matmul":
      return along(last, last - 1, countOf(sizes.slice(0, -2)));
    case "conv":
      if (isDepthwise(call)) return undefined;
      return along(0, last, tapsOf(sizes.slice(1, -1), [...call.attrs.strides, ...call.attrs.dilations]));
    case "conv_transpose":
      return call.attrs.groups > 1 ? undefined : along(last, 0, countOf(sizes.slice(1, -1)));
    default:
      return undefined;
  }
}

/** A kernel with too many taps is not cut, but refused as the file is checked. */
export function needsCutting(call: Call): boolean {
  const layer = layerOf(call);
  return !!layer && !fitsTexture(layer) && (call.op === "matmul" || layer.taps <= TEXTURE_SIDE);
}
