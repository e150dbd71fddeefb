/** What a quantised model's user is told. */
import type { QuantizeMode } from "../../formats/format.js";
import type { Precision } from "../../passes/quantization/scheme.js";

export interface OutputError {
  name: string;
  /** Where the output joins different ranges: that of the part which this figure is for. */
  part?: { low: number; high: number };
  /** The signal's variance over the error's power, in decibels. */
  signalToNoise: number;
}

export interface WideLayer {
  node: string;
  op: string;
  precision: Precision;
  weights: "int8" | "float32";
  reason: string;
}

export interface LayerError {
  node: string;
  op: string;
  /** What it computes in. */
  precision: Precision;
  /** Of the worst output, in decibels, if this layer alone were rounded to 8 bits. */
  signalToNoise: number;
}

export interface Quantization {
  mode: QuantizeMode;
  minSnr: number;
  /** The error is that on the samples which were held out. `madeUp` ones stand in where no data was given. */
  samples: { calibrating: number; heldOut: number; madeUp: boolean };
  /** What ran the model for that. */
  engine: string;
  /** Without the states, which were fed back. */
  outputs: OutputError[];
  fedBack: { input: string; output: string }[];
  /** How many of the nodes that have weights compute in each precision. */
  layers: Record<Precision, number>;
  /** The layers that are wider than the mode asks for. */
  wide: WideLayer[];
  /** With `errorByLayer`: each layer whose rounding changes an output, in the order of execution. */
  errorByLayer?: LayerError[];
}
