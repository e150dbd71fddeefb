import type { Model } from "../graph/graph.js";
import type { Capabilities, Pass } from "./capabilities.js";
import { compressWeights } from "./compress-weights.js";
import { removeDeadCode } from "./dead-code.js";
import { guardEmpties, noteUnguarded } from "./empties/guard.js";
import { guardExtremes, type Scope } from "./extremes/guard.js";
import { noteUnguardedExtremes } from "./extremes/notes.js";
import { featurePasses } from "./features/index.js";
import { foldFills } from "./fold-fills.js";
import { foldInputScaling } from "./fold-input-scaling.js";
import { foldShapes } from "./fold-shapes.js";
import { formLinear } from "./form-linear.js";
import { fuseWeights } from "./fuse-weights.js";
import { absorbTransposes } from "./layout/absorb-transposes.js";
import { moveTransposes } from "./layout/move-transposes.js";
import { setLayout } from "./layout/set-layout.js";
import { sumByLeadingParts, sumInBlocks } from "./long-sums.js";
import { hoistInvariants } from "./loops/hoist-invariants.js";
import { hoistMasks, hoistProducts } from "./loops/hoist-steps.js";
import { takeLastRows } from "./loops/last-rows.js";
import { listsToTensors } from "./loops/lists-to-tensors.js";
import { mergeCarried } from "./loops/merge-carried.js";
import { mergeSiblings } from "./loops/merge-siblings.js";
import { raiseCells } from "./loops/raise-cells.js";
import { raiseScans } from "./loops/raise-scans.js";
import { recoverLengths } from "./loops/recover-lengths.js";
import { sinkSplits } from "./loops/sink-splits.js";
import { sliceScans } from "./loops/slice-scans.js";
import { splitProducts } from "./loops/split-products.js";
import { stackLists } from "./loops/stack-lists.js";
import { unpackLists } from "./loops/unpack-lists.js";
import { unrollLoops, unrollLoopsFor } from "./loops/unroll.js";
import { lower } from "./lower.js";
import { spellFakeRoundings } from "./quantization/fake.js";
import { recognize } from "./recognize.js";
import { type RunOptions, runPasses } from "./runner.js";
import { simplifyProducts } from "./simplify-products.js";

export interface PipelineOptions extends RunOptions {
  readonly unroll?: boolean;
  readonly allowEmpty?: boolean;
  readonly allowExtremes?: boolean;
  readonly quantize?: string;
  readonly weights?: "float16" | "int8";
}

/** Finds the loops' trip counts, slices and stacked rows, which leaves few lists. */
const shapingLoops = [
  removeDeadCode,
  raiseScans,
  foldShapes,
  sliceScans,
  stackLists,
  unpackLists,
  takeLastRows,
  mergeCarried,
  removeDeadCode,
];

/** Turns loops into recurrent layers, and takes out of the others what does not have to be in them. */
const speedingLoops = [
  hoistInvariants,
  hoistMasks,
  raiseCells,
  recoverLengths,
  splitProducts,
  mergeSiblings,
  sinkSplits,
  hoistProducts,
  removeDeadCode,
];

/** The passes that are right for every target. */
export const simplifyingPasses: readonly Pass[] = [
  spellFakeRoundings,
  foldShapes,
  foldFills,
  ...shapingLoops,
  ...featurePasses,
  recognize,
  simplifyProducts,
  foldInputScaling,
  fuseWeights,
  ...speedingLoops,
  recognize,
  foldShapes,
];

/** Just those that show what runs along a sequence. They leave layers and their roundings as they are. */
export const structuringPasses: readonly Pass[] = [
  foldShapes,
  foldFills,
  ...shapingLoops,
  hoistInvariants,
  hoistMasks,
  raiseCells,
  removeDeadCode,
  foldShapes,
];

export function simplify(model: Model, options: PipelineOptions = {}): Model {
  return runPasses(model, simplifyingPasses, options);
}

/** Only what it takes to fit the target's table. */
export function lowerAsItIs(model: Model, capabilities: Capabilities): Model {
  return runPasses(model, [setLayout(capabilities.layout), moveTransposes, loweringFor(capabilities)]);
}

export const loweringFor = (capabilities: Capabilities): Pass => ({
  name: "lower",
  run: (graph) => lower(graph, capabilities),
});

function scopeOf({ allowExtremes, quantize }: PipelineOptions): Scope {
  if (allowExtremes) return "all";
  // Integers have no infinity to keep.
  return quantize && quantize !== "dynamic" ? "tested" : "made";
}

/** An integer kernel sums exactly. */
const splitsSums = ({ addsInTurn }: Capabilities, options: PipelineOptions) =>
  !!addsInTurn && scopeOf(options) !== "tested";

/** Steers a lowered model around the kernels that are wrong for some values or sizes, and finishes it. */
function guard(model: Model, capabilities: Capabilities, options: PipelineOptions): Model {
  const lowering = loweringFor(capabilities);
  const { fragile, afterLowering } = capabilities;
  const { allowEmpty = false } = options;
  const extremes = (allowEmpty && capabilities.extremes?.onceEmpty) || capabilities.extremes;
  const scope = scopeOf(options);
  const passes = [
    ...(extremes ? [guardExtremes(extremes, scope), lowering] : []),
    // It falls back on the plain sum for extremes, and so needs no guards.
    ...(splitsSums(capabilities, options) ? [sumByLeadingParts(scope === "all"), lowering] : []),
    ...(fragile ? [guardEmpties(fragile, allowEmpty), lowering] : []),
    ...(afterLowering ? [...afterLowering, lowering] : []),
    ...(options.weights ? [compressWeights(options.weights)] : []),
  ];
  const noted = extremes ? noteUnguardedExtremes(model, extremes, scope) : model;
  const guarded = runPasses(noted, passes, options);
  return allowEmpty ? guarded : noteUnguarded(guarded, capabilities);
}

/** Takes a model as it was read to one that has only what the target's table allows. */
export function prepare(model: Model, capabilities: Capabilities, options: PipelineOptions = {}): Model {
  const lowering = loweringFor(capabilities);
  const unrolling = capabilities.unrolls ? unrollLoopsFor(capabilities.name) : options.unroll && unrollLoops;
  const passes = [
    ...(unrolling ? [unrolling, unpackLists] : []),
    setLayout(capabilities.layout),
    moveTransposes,
    absorbTransposes,
    foldShapes,
    fuseWeights,
    listsToTensors(capabilities),
    formLinear(capabilities),
    ...(capabilities.beforeLowering ?? []),
    lowering,
    // Decompositions leave results that nothing reads, and products of their own.
    removeDeadCode,
    formLinear(capabilities),
    ...(splitsSums(capabilities, options) ? [sumInBlocks] : []),
    lowering,
  ];
  const all = [...(capabilities.beforeSimplifying ?? []), ...simplifyingPasses, ...passes];
  return guard(runPasses(model, all, options), capabilities, options);
}
