/** The accelerator keeps channels in vectors of this many, and some kernels take the unused ones for data. */
export const LANES = 4;

/** A 1 × 1 convolution over so few pixels runs as a dense layer, which knows of no groups. */
export const FEW_PIXELS = 8;
