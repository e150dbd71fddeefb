/** An op that the user has a kernel for. Nothing is known of it but its results' types. */

import type { DType } from "../../graph/dtype.js";
import { EvaluationError } from "../../graph/errors.js";
import type { Tensor } from "../../graph/tensor.js";
import type { Type } from "../../graph/type.js";
import { UNMAPPED } from "../axes/patterns.js";
import type { Family } from "../definition.js";

interface Kinds {
  int: bigint;
  float: number;
  bool: boolean;
  string: string;
  dtype: DType;
  /** -1 for an unknown size. */
  shape: readonly number[];
  tensor: Tensor;
}

/** An attribute that is no list has one item. */
export type CustomAttribute = {
  [K in keyof Kinds]: {
    readonly name: string;
    readonly kind: K;
    readonly list: boolean;
    readonly items: readonly Kinds[K][];
  };
}[keyof Kinds];

declare module "../../graph/graph.js" {
  interface OpAttributes {
    custom: {
      readonly name: string;
      readonly domain: string;
      readonly attributes: readonly CustomAttribute[];
      readonly results: readonly Type[];
    };
  }
}

export const customOps: Family<"custom"> = {
  custom: {
    operands: ["...inputs"],
    axes: UNMAPPED,
    random: true,
    infer: (_, { results }) => results,
    evaluate(_, { name }) {
      throw new EvaluationError(`the custom op ${name} runs only with its own kernel`);
    },
  },
};
