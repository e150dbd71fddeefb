import type { WriteOptions } from "../../formats/format.js";
import { quantizeModes } from "../../formats/write-options.js";
import { UsageError } from "../../graph/errors.js";
import type { DataFile, Inputs } from "../data/inputs.js";

/** One sample's values. */
export type SampleData = Inputs | readonly DataFile[];

/** Values whose first axis counts the samples, or a list of single samples. */
export type CalibrationData = SampleData | readonly SampleData[];

export interface QuantizeOptions {
  /** Inputs as the model gets them in use. They set the scales of `int8`, and the error of either mode is measured on them. */
  calibrate?: CalibrationData;
  /** The least signal to noise of each output, in decibels. */
  minSnr?: number;
  /** A quantised model takes and gives integers, in place of floats. */
  integerIo?: boolean;
  /** Also measures what rounding each layer alone does to the outputs. It takes longer, and gives the same file. */
  errorByLayer?: boolean;
}

export const DEFAULT_MIN_SNR = 20;

export function checkErrorBound({ quantize, minSnr }: Pick<WriteOptions, "quantize"> & QuantizeOptions): void {
  if (quantize !== undefined && !quantizeModes.includes(quantize)) {
    throw new UsageError(`--quantize takes ${quantizeModes.join(" or ")}, not "${quantize}"`);
  }
  if (minSnr === undefined) return;
  if (!quantize) throw new UsageError("--min-snr needs --quantize");
  if (!Number.isFinite(minSnr)) throw new UsageError(`--min-snr takes a number of decibels, not ${minSnr}`);
}

/** What can be checked before the model is read. */
export function checkQuantizeOptions(options: WriteOptions & QuantizeOptions): void {
  const { quantize, calibrate, integerIo, weights } = options;
  checkErrorBound(options);
  if (calibrate !== undefined && !quantize) throw new UsageError("--calibrate needs --quantize");
  if (quantize && weights) throw new UsageError("--quantize stores the weights in int8 itself, so leave out --weights");
  if (quantize === "int8" && calibrate === undefined) {
    throw new UsageError(
      "--quantize int8 needs samples of the inputs: pass --calibrate. --quantize dynamic needs none",
    );
  }
  if (quantize === "dynamic" && integerIo) {
    throw new UsageError("--integer-io needs --quantize int8, as dynamic kernels take and give floats");
  }
}
