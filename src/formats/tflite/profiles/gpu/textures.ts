/**
 * The accelerator keeps a layer's weights, and a product's right operand, in textures. One has a column for four channels of the
 * result, and a row for four channels of the operand at each tap. If it is too large, nothing of the model runs, and the
 * accelerator still reports success.
 */
import { FEW_PIXELS, LANES } from "./lanes.js";

/** The longest side that WebGPU promises. */
export const TEXTURE_SIDE = 8192;

/** A 3 × 3 convolution with no strides or dilations may run by Winograd's method, on tiles of 6 × 6. */
const WINOGRAD_TAPS = 36;

export interface Weights {
  readonly width: number;
  readonly depth: number;
  /** A kernel's positions, or a product's matrices. */
  readonly taps: number;
}

export const MOST_WIDTH = TEXTURE_SIDE * LANES;

export const mostDepth = (taps: number): number => Math.floor(TEXTURE_SIDE / taps) * LANES;

export const fitsTexture = ({ width, depth, taps }: Weights): boolean =>
  width <= MOST_WIDTH && depth <= mostDepth(taps);

/** `steps` has the strides and the dilations. */
export function tapsOf(kernel: readonly number[], steps: readonly number[]): number {
  const mayBeWinograd = kernel.every((size) => size === 3) && steps.every((step) => step === 1);
  return mayBeWinograd ? WINOGRAD_TAPS : kernel.reduce((area, size) => area * size, 1);
}

/** A dense layer over a few rows has its weights in a buffer. */
export const usesTexture = (rows: number): boolean => rows > FEW_PIXELS;
