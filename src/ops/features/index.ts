import { customOps } from "./custom.js";
import { hashOps } from "./hashes.js";
import { sparseOps } from "./sparse.js";
import { stringOps } from "./strings.js";
import { tableOps } from "./tables.js";
import { textOps } from "./text.js";

export const featureOps = { ...tableOps, ...hashOps, ...stringOps, ...textOps, ...sparseOps, ...customOps };
