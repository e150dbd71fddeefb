import type { Pass } from "../capabilities.js";
import { batchSiblings } from "./batch-siblings.js";
import { collapseSparse } from "./collapse-sparse.js";

export const featurePasses: readonly Pass[] = [
  { name: "collapse sparse", run: collapseSparse },
  { name: "batch siblings", run: batchSiblings },
];
