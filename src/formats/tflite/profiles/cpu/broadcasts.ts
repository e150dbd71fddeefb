import { isOneOf, type Operator } from "../../operators/graph.js";

const isBinary = isOneOf("ADD", "SUB", "MUL", "DIV", "FLOOR_DIV", "FLOOR_MOD", "POW", "MAXIMUM", "MINIMUM");

/** The operators that XNNPACK may run with its own broadcasting. */
export const isFloatBinary = (operator: Operator): boolean =>
  isBinary(operator) && operator.outputs[0].type === "FLOAT32";
