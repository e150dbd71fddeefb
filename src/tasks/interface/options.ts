import { UsageError } from "../../graph/errors.js";

export const inputTypes = ["uint8", "int8", "int16", "float32"] as const;

/** Changes to the interface that an app asks for. Inputs and outputs go by their names. */
export interface InterfaceOptions {
  /** The source has these with the channels first, and the result has them last. */
  channelsLast?: readonly string[];
  /** The source has these with the channels last, and the result has them first. */
  channelsFirst?: readonly string[];
  /** Float inputs that the result takes in another type. It gives the source `(x - mean) / std` for each. */
  inputTypes?: Readonly<Record<string, (typeof inputTypes)[number]>>;
  /** One number, or one for each channel. */
  mean?: number | readonly number[];
  std?: number | readonly number[];
}

/** What can be checked before the model is read. */
export function checkInterfaceOptions(options: InterfaceOptions): void {
  const { channelsLast = [], channelsFirst = [], mean, std } = options;
  const both = channelsLast.find((name) => channelsFirst.includes(name));
  if (both !== undefined) throw new UsageError(`${both} is named by both --channels-last and --channels-first`);
  const types = Object.values(options.inputTypes ?? {});
  const unknown = types.find((type) => !inputTypes.includes(type));
  if (unknown !== undefined) throw new UsageError(`--input-type takes ${inputTypes.join(", ")}, not "${unknown}"`);
  for (const [flag, given] of Object.entries({ "--mean": mean, "--std": std })) {
    if (given === undefined) continue;
    if (types.length === 0) throw new UsageError(`${flag} needs --input-type, which names the input`);
    const numbers = [given].flat();
    if (numbers.length === 0 || !numbers.every(Number.isFinite)) throw new UsageError(`${flag} takes finite numbers`);
  }
  if ([std].flat().includes(0)) throw new UsageError("--std cannot be 0, as the input is divided by it");
}
