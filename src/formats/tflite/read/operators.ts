/** Finds each operator's translator. */

import { Refusal, refuse } from "../../../graph/errors.js";
import { asArray } from "../../../ops/definition.js";
import type { Place } from "../../reading/blocked.js";
import type { Builtin } from "../schema/builtins.js";
import {
  builtinOf,
  codeOf,
  type FileOperator,
  type FileOperatorCode,
  type FileSubGraph,
  type ModelFile,
} from "../schema/decode.js";
import { controlOps } from "./control.js";
import { type CustomOps, customOpNames } from "./custom/index.js";
import type { Slot } from "./frame.js";
import { arrayOps } from "./ops/arrays.js";
import { complexOps, onComplex } from "./ops/complex.js";
import { elementwiseOps } from "./ops/elementwise.js";
import { layerOps } from "./ops/layers.js";
import { recurrentOps } from "./ops/recurrent.js";
import { invoke, type Translator, type Translators } from "./ops/table.js";
import type { Step } from "./step.js";

const tensorOps: Translators = { ...elementwiseOps, ...arrayOps, ...layerOps, ...recurrentOps, ...complexOps };

export const supportedOps: readonly string[] = [
  ...Object.keys(tensorOps),
  ...Object.keys(controlOps),
  ...customOpNames,
].sort();

export function nameOf(code: FileOperatorCode): string {
  const name = builtinOf(code);
  return name === "CUSTOM" ? code.customCode || name : (name ?? `builtin op ${codeOf(code)}`);
}

/** An operator has no name, and goes by that of its first output. */
export function placeOf(file: ModelFile, { tensors }: FileSubGraph, operator: FileOperator): Place {
  const name = tensors[operator.outputs[0]]?.name ?? "";
  return { op: nameOf(file.operatorCodes[operator.opcodeIndex]), name, identity: operator };
}

/** Why an op cannot be read, whatever its operands are. */
export function refusalOf(code: FileOperatorCode, customOps: CustomOps): Refusal | undefined {
  const name = builtinOf(code);
  if (name && (name in tensorOps || name in controlOps)) return undefined;
  const custom = name === "CUSTOM" ? customOps(code.customCode) : new Refusal("this op is not supported");
  return custom instanceof Refusal ? custom : undefined;
}

export function supportedName(code: FileOperatorCode, customOps: CustomOps): Builtin {
  const refusal = refusalOf(code, customOps);
  if (refusal) throw refusal;
  return builtinOf(code) as Builtin;
}

/** The operator's results, as the file stores them. */
export function translate(node: Step): readonly Slot[] {
  const results = resultsOf(node);
  node.refuseUnread();
  return results;
}

function resultsOf(node: Step): readonly Slot[] {
  // Each translator's options are those of its own name, which the types cannot follow through a look-up.
  const control = controlOps[node.name] as ((node: Step) => Slot[]) | undefined;
  if (control) return control(node);
  if (node.name === "CUSTOM") return customResults(node);
  const translator =
    (node.complexSides.includes(true) ? onComplex : tensorOps)[node.name] ??
    refuse("complex operands are not supported");
  return asArray(invoke(translator as Translator, node)).map((result, index) => node.stored(result, index));
}

function customResults(node: Step): readonly Slot[] {
  const { file, customOps } = node.frame.reading;
  const translator = customOps(file.operatorCodes[node.operator.opcodeIndex].customCode);
  if (translator instanceof Refusal) throw translator;
  return asArray(translator(node, node.operator.customOptions)).map((result, index) => node.stored(result, index));
}
