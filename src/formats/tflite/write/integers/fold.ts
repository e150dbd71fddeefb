/**
 * Makes an integer kernel of each operator that stands between roundings, where the runtime has one.
 *
 *   QUANTIZE(RELU(CONV_2D(DEQUANTIZE(x), DEQUANTIZE(w), bias)))   →   CONV_2D(x, w, bias in int32), with RELU fused
 *   TRANSPOSE(DEQUANTIZE(x))                                      →   DEQUANTIZE(TRANSPOSE(x))
 *
 * Each result is still there as floats, behind a DEQUANTIZE. Those that nothing reads are for `dropUnread`.
 */
import { extremes } from "../../../../graph/dtype.js";
import { type Grid, gridOver, levelsOf, rangeOfConstant, sameGrid } from "../../../../passes/quantization/grid.js";
import { type Editor, subgraphPass } from "../../operators/edit.js";
import { isOneOf, isZeros, type Operator, type OperatorPass, type OperatorTensor } from "../../operators/graph.js";
import { constantTensor } from "../../operators/list.js";
import { activationAfter } from "../passes/fuse-activations.js";
import {
  averages,
  fixedGrid,
  floatOperands,
  gridOfTensor,
  hasKernel,
  type IntegerKernels,
  inTypeOf,
  isLayer,
  isOnGrid,
  moves,
  onGrid,
  onlyReads,
} from "./kernels.js";
import { integerBias } from "./layers.js";
import { roundsFirst, wantedGrids } from "./wanted-grids.js";

type Replacements = ReadonlyMap<OperatorTensor | undefined, OperatorTensor>;

const isSum = isOneOf("ADD", "SUB");
/** A sum's kernel shifts its operands left by only so much, which bounds how much finer its result's grid may be. */
const FINEST_SUM = 2 ** 12;
/** A result may be rounded to its kernel's own grid first, if that is at most this many times coarser than the one asked for. */
const COARSEST_DETOUR = 2;
/** In steps. A scale is rounded to float32, which moves its levels by less. */
const NEAR_LEVEL = 1e-3;

class Folder {
  /** For floats that stand for integers: those integers. */
  readonly #levels = new Map<OperatorTensor | undefined, OperatorTensor>();
  readonly #rounded = new Map<OperatorTensor, OperatorTensor[]>();
  readonly #wanted: ReadonlyMap<OperatorTensor, Grid>;
  readonly #fused = new Set<Operator>();

  constructor(
    private readonly editor: Editor,
    private readonly kernels: IntegerKernels,
  ) {
    this.#wanted = wantedGrids(editor, kernels);
  }

  fold(operator: Operator): void {
    const [x] = operator.inputs;
    const [y] = operator.outputs;
    const grid = gridOfTensor(y);
    if (this.#fused.has(operator)) return;
    if (operator.name === "DEQUANTIZE" && x?.quantization) this.#levels.set(y, x);
    else if (operator.name === "QUANTIZE" && x && grid)
      this.editor.replace(operator, [this.#inGrid(operator, x, grid)]);
    else if (moves(operator)) this.#foldMove(operator);
    else if (onlyReads(operator)) this.#foldReader(operator);
    else this.#foldArithmetic(operator);
  }

  #gridOf(x: OperatorTensor | undefined): Grid | undefined {
    const levels = this.#levels.get(x);
    return levels && gridOfTensor(levels);
  }

  /** The levels of `x` on a grid, for `reader`. */
  #inGrid(reader: Operator, x: OperatorTensor, grid: Grid): OperatorTensor {
    if (x.data) return constantTensor(levelsOf(x.data, grid), onGrid(x, grid).quantization);
    const levels = this.#levels.get(x);
    const forms = this.#rounded.get(x) ?? (levels ? [levels] : []);
    const known = forms.find((form) => isOnGrid(form, grid));
    if (known) return known;
    const own = this.#gridOf(x);
    const isDirect = levels && own && this.kernels.requantizes(own.dtype, grid.dtype);
    const made = this.editor.before(reader).op("QUANTIZE", [isDirect ? levels : x], onGrid(x, grid));
    this.#rounded.set(x, [...forms, made]);
    return made;
  }

  /** Adds the integer form of `operator`. It gives the results of `last`, which is that or the activation behind it. */
  #emit(operator: Operator, operands: Replacements, grid: Grid, last = operator): void {
    const list = this.editor.before(operator);
    const inputs = operator.inputs.map((x) => operands.get(x) ?? x);
    const options = {
      ...operator.options,
      ...(last !== operator && { fusedActivationFunction: last.name }),
      ...(isSum(operator) && grid.dtype === "int16" && { potScaleInt16: false }),
    };
    const results = list.ops(
      operator.name,
      inputs,
      last.outputs.map((y) => onGrid(y, grid)),
      options,
    );
    for (const [i, y] of last.outputs.entries()) this.#levels.set(y, results[i]);
    this.#fused.add(last);
    this.editor.replace(
      last,
      last.outputs.map((y, i) => list.op("DEQUANTIZE", [results[i]], y)),
    );
  }

  #foldMove(move: Operator): void {
    const operands = floatOperands(move);
    const [own] = operands.map((x) => this.#gridOf(x));
    // Stored weights stay behind their DEQUANTIZE, unless only some of them are needed.
    const isStored = !!this.#levels.get(operands[0])?.data && move.name !== "GATHER";
    const isShared = own && !isStored && operands.every((x) => sameGrid(own, this.#gridOf(x)) || isZeros(x));
    const wanted = roundsFirst(move) ? this.#wanted.get(move.outputs[0]) : undefined;
    const grid = isShared && holdsResults(own, move) && hasKernel(this.kernels, move, own) ? own : wanted;
    if (!grid || !hasKernel(this.kernels, move, grid)) return;
    this.#emit(move, new Map(operands.map((x) => [x, this.#inGrid(move, x, grid)])), grid);
  }

  #foldReader(reader: Operator): void {
    const [x] = reader.inputs;
    const grid = this.#gridOf(x);
    if (!grid || !hasKernel(this.kernels, reader, grid)) return;
    this.editor.update(reader, { inputs: reader.inputs.with(0, this.#levels.get(x)) });
  }

  #foldArithmetic(operator: Operator): void {
    const last = activationAfter(this.editor, operator) ?? operator;
    const floats = floatOperands(operator);
    const weights = isLayer(operator) ? operator.inputs[1] : undefined;
    const operands = weights ? floats.filter((x) => x !== weights).slice(0, 1) : floats;
    const input = operands.map((x) => this.#gridOf(x)).find(Boolean);
    const asked = this.#wanted.get(last.outputs[0]);
    const wanted = input && asked && inTypeOf(input, asked);
    if (!input || !wanted || !hasKernel(this.kernels, operator, input)) return;
    const result = averages(operator) ? input : (fixedGrid(operator, input.dtype) ?? wanted);
    if (averages(operator) ? !sameGrid(result, wanted) : result.scale > COARSEST_DETOUR * wanted.scale) return;

    const isUsable = (grid: Grid | undefined): grid is Grid =>
      grid?.dtype === input.dtype && !(isSum(operator) && grid.scale > FINEST_SUM * result.scale);
    const grids = operands.map((x) => this.#gridOf(x) ?? gridOfScalar(x, input));
    if (!grids.every(isUsable) || this.kernels.takesGrids?.(operator, grids) === false) return;

    const replaced = new Map<OperatorTensor | undefined, OperatorTensor>(
      operands.map((x, i) => [x, this.#inGrid(operator, x, grids[i])]),
    );
    if (weights) {
      const levels = this.#levels.get(weights);
      const bias = levels && integerBias(operator, levels, { input, result }, this.kernels);
      if (!bias) return;
      replaced.set(weights, levels).set(operator.inputs.at(-1), bias);
    }
    this.#emit(operator, replaced, result, last);
  }
}

/** RELU6 also gives its bound, which has to be one of the levels, or lie past them. */
function holdsResults(grid: Grid, move: Operator): boolean {
  if (move.name !== "RELU6") return true;
  const steps = 6 / grid.scale;
  const isPastLevels = grid.zero + steps >= Number(extremes(grid.dtype)[1]);
  return isPastLevels || Math.abs(steps - Math.round(steps)) < NEAR_LEVEL;
}

/** A constant of one element is exact on a grid that ends at it. */
function gridOfScalar({ data }: OperatorTensor, { dtype }: Grid): Grid | undefined {
  return data?.size === 1 && Number.isFinite(data.numeric[0]) ? gridOver(rangeOfConstant(data), dtype) : undefined;
}

export const foldIntegerKernels = (kernels: IntegerKernels): OperatorPass =>
  subgraphPass("fold integer kernels", (editor) => {
    if (!editor.operators.some(isOneOf("QUANTIZE", "DEQUANTIZE"))) return;
    const folder = new Folder(editor, kernels);
    for (const operator of editor.operators) folder.fold(operator);
  });
