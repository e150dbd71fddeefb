import type { Translators } from "../translator.js";
import { exampleTranslators } from "./examples.js";
import { hashTranslators } from "./hashes.js";
import { sparseTranslators } from "./sparse.js";
import { tableTranslators } from "./tables.js";

export { customTranslator } from "./custom.js";

export const featureTranslators: Translators = {
  ...tableTranslators,
  ...hashTranslators,
  ...sparseTranslators,
  ...exampleTranslators,
};
