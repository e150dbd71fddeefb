import type { Tensor } from "../../../graph/tensor.js";
import type { Call, Result } from "./call.js";
import type { Network } from "./network.js";
import type { Argument, Settings } from "./settings.js";

/** How to read one class of layer, or one operation. */
export interface Definition {
  /** The names of the call's positional arguments, where they are not just `inputs`. */
  readonly parameters?: readonly string[];
  /**
   * The weights in the order in which Keras creates them; `false` stands for one that is switched off.
   * A weight of a part that has no configuration of its own follows the part's attribute, as in `cell/kernel`.
   */
  weights?(config: Settings): (string | false)[];
  /** The serialised layers inside this one, by the attribute that holds them. */
  parts?(config: Settings): [string, Argument][];
  /** The outputs get the mask of the input. */
  readonly keepsMask?: boolean | ((call: Call) => boolean);
  translate(call: Call): Result;
}

export type Definitions = Readonly<Record<string, Definition>>;

export interface Layer {
  readonly className: string;
  readonly name: string;
  readonly config: Settings;
  /** A layer, a function such as `keras.ops.add` or `tf.add`, or Python code of the user's. */
  readonly kind: "layer" | "operation" | "custom";
  /** Missing where the class is not supported. */
  readonly definition: Definition | undefined;
  readonly parts: ReadonlyMap<string, Layer | readonly Layer[]>;
  /** How the parts are wired, if the layer is a model. */
  readonly network: Network | undefined;
  /** Filled from the file before the layer is first called. */
  readonly weights: Map<string, Tensor>;
}

export const sinceKeras3 = ({ version }: Call): boolean => version.atLeast(3);

export const partsOf = (layer: Layer): Layer[] => [...layer.parts.values()].flat();

export const weightNames = ({ definition, config }: Layer): string[] =>
  definition?.weights?.(config).filter((name) => name !== false) ?? [];
