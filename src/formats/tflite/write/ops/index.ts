import type { OpTable } from "../table.js";
import { controlOps } from "./control.js";
import { elementwiseOps } from "./elementwise.js";
import { imageOps } from "./images.js";
import { indexingOps } from "./indexing.js";
import { productOps } from "./products.js";
import { reductionOps } from "./reductions.js";
import { shapeOps } from "./shapes.js";

/** Every op that builtins can express, within the limits of their stock kernels. A profile takes some, and narrows them. */
export const builtinOps = {
  ...elementwiseOps,
  ...shapeOps,
  ...indexingOps,
  ...reductionOps,
  ...productOps,
  ...imageOps,
  ...controlOps,
} satisfies OpTable;
