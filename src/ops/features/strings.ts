/** Ops between strings and numbers. */

import * as D from "../../graph/dim.js";
import { isInteger } from "../../graph/dtype.js";
import { ensure } from "../../graph/errors.js";
import type { NoAttributes } from "../../graph/graph.js";
import { Tensor } from "../../graph/tensor.js";
import { ELEMENTWISE, UNMAPPED } from "../axes/patterns.js";
import { type Family, sharedDType } from "../definition.js";
import { mapElements } from "../strided.js";

interface Attributes {
  /** An integer's decimal text. */
  as_string: NoAttributes;
  /** The UTF-8 of N strings as a sparse int64 matrix: its positions [count, 2], its bytes [count], and its shape. */
  string_bytes: NoAttributes;
}

declare module "../../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

export const stringOps: Family<keyof Attributes> = {
  as_string: {
    operands: ["x"],
    axes: ELEMENTWISE,
    infer([x]) {
      ensure(isInteger(sharedDType(x)), () => `the operand cannot be ${x.dtype}`);
      return { dtype: "string", shape: x.shape };
    },
    evaluate: (inputs, _, result) => mapElements(inputs, result, String),
  },
  string_bytes: {
    operands: ["x"],
    axes: UNMAPPED,
    infer([x]) {
      ensure(sharedDType(x) === "string" && x.rank === 1, "the operand is no vector of strings");
      return [[D.UNKNOWN, 2], [D.UNKNOWN], [2]].map((shape) => ({ dtype: "int64", shape }));
    },
    evaluate([x]) {
      const rows = Array.from(x.data, (text) => [...new TextEncoder().encode(String(text))]);
      const bytes = rows.flat();
      return [
        Tensor.of(
          "int64",
          [bytes.length, 2],
          rows.flatMap((row, i) => row.flatMap((_, j) => [i, j])),
        ),
        Tensor.of("int64", [bytes.length], bytes),
        Tensor.of("int64", [2], [rows.length, rows.reduce((most, row) => Math.max(most, row.length), 0)]),
      ];
    },
  },
};
