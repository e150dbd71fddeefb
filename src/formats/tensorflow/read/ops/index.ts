/** The ops that take tensors and give tensors. */

import { refuse } from "../../../../graph/errors.js";
import { positional, type Translator, type Translators } from "../translator.js";
import { colorOps } from "./colors.js";
import { complexOps, onComplex, takesComplex } from "./complex.js";
import { decodingOps } from "./decoding.js";
import { elementwiseOps } from "./elementwise.js";
import { indexingOps } from "./indexing.js";
import { matrixOps } from "./matrices.js";
import { normalizationOps } from "./normalization.js";
import { raggedOps } from "./ragged.js";
import { randomOps } from "./random.js";
import { reductionOps } from "./reductions.js";
import { resamplingOps } from "./resampling.js";
import { shapeOps } from "./shapes.js";
import { signalOps } from "./signal.js";
import type { OpTable, OpTranslator } from "./table.js";
import { textOps } from "./text.js";
import { warpingOps } from "./warping.js";
import { windowOps } from "./windows.js";

const ops: OpTable = {
  ...elementwiseOps,
  ...reductionOps,
  ...shapeOps,
  ...randomOps,
  ...indexingOps,
  ...raggedOps,
  ...matrixOps,
  ...windowOps,
  ...normalizationOps,
  ...resamplingOps,
  ...warpingOps,
  ...colorOps,
  ...signalOps,
  ...decodingOps,
  ...textOps,
  ...complexOps,
};

function translator(op: string, real: OpTranslator): Translator {
  const translate: OpTranslator = (node, ...inputs) => {
    if (!takesComplex(node.attrs)) return real(node, ...inputs);
    const complex = onComplex[op] ?? refuse("complex operands are not supported");
    return complex(node, ...inputs);
  };
  return positional(translate, real.length - 1);
}

export const opTranslators: Translators = Object.fromEntries(
  Object.entries(ops).map(([op, real]) => [op, translator(op, real)]),
);
