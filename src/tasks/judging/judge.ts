import type { Tensor } from "../../graph/tensor.js";
import type { Sample } from "../samples/sampler.js";
import type { Difference } from "./compare.js";

/** What one call of each model gave for one output. */
export interface Answer {
  readonly sample: Sample;
  readonly want: Tensor;
  readonly got: Tensor;
  /** The source's answers under other rounding errors, such as those of its inputs. They are computed on demand. */
  nearby(): Promise<readonly Tensor[]>;
}

/** Judges one output over all calls. */
export interface Judge {
  /** Tells whether the answer is wrong already, whatever others follow. */
  add(answer: Answer): Promise<boolean>;
  /** Undefined until there is an answer. */
  verdict(): Difference | undefined;
}
