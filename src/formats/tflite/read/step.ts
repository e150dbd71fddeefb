import { type DType, isFloat } from "../../../graph/dtype.js";
import { ensure } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import type { Builtin } from "../schema/builtins.js";
import type { FileOperator, FileTensor } from "../schema/decode.js";
import type { Frame, Slot } from "./frame.js";
import { Resource } from "./memory.js";
import { dtypeOf, isComplex, scalingOf } from "./tensors.js";

/** These take the integers of a quantised tensor as they are. */
const ON_LEVELS: readonly Builtin[] = ["CAST", "BITCAST", "DENSIFY", "SHAPE"];

/** One operator, about to be translated. A quantised one is a float op between `dequantize` and `quantize`. */
export class Step<Name extends Builtin = Builtin> {
  constructor(
    readonly frame: Frame,
    readonly name: Name,
    readonly operator: FileOperator,
  ) {}

  get b() {
    return this.frame.b;
  }

  get options() {
    return this.frame.reading.file.options(this.operator, this.name);
  }

  get inputCount(): number {
    return this.operator.inputs.length;
  }

  get outputCount(): number {
    return this.operator.outputs.length;
  }

  get complexSides(): readonly boolean[] {
    const { tensors } = this.frame.graph;
    return [this.operator.inputs, this.operator.outputs].map((side) =>
      side.some((i) => i >= 0 && isComplex(tensors[i])),
    );
  }

  declaredOutput(index = 0): FileTensor {
    ensure(index < this.outputCount, () => `output ${index} is missing`);
    return this.frame.graph.tensors[this.operator.outputs[index]];
  }

  dtype(index = 0): DType {
    return dtypeOf(this.declaredOutput(index).type);
  }

  /** An input as it is stored, or a resource. */
  slot(index: number): Slot {
    ensure(this.has(index), () => `input ${index} is missing`);
    return this.frame.read(this.operator.inputs[index]);
  }

  get slots(): Slot[] {
    return this.operator.inputs.map((_, index) => this.slot(index));
  }

  resource(index: number): Resource {
    const slot = this.slot(index);
    ensure(slot instanceof Resource, () => `input ${index} is not a resource`);
    return slot;
  }

  input(index: number): Value {
    const { b } = this;
    const stored = this.slot(index);
    ensure(stored instanceof Value, () => `input ${index} is not a tensor`);
    const declared = this.frame.graph.tensors[this.operator.inputs[index]];
    const scaling = scalingOf(declared);
    if (!scaling || isFloat(stored.dtype) || ON_LEVELS.includes(this.name)) return stored;
    const keepsScales = this.outputCount > 0 && scalingOf(this.declaredOutput()) && stored.dtype !== "int64";
    const { constant } = stored;
    if (constant && !keepsScales) {
      if (this.name !== "DEQUANTIZE") this.frame.reading.notes.add(DYNAMIC_RANGE);
      return this.frame.reading.realWeights(constant, scaling);
    }
    this.frame.reading.notes.add(QUANTISED);
    return b.op("dequantize", [stored, b.constant(scaling.scale), b.constant(scaling.zero)], { axis: scaling.axis });
  }

  optional(index: number): Value | undefined {
    return this.has(index) ? this.input(index) : undefined;
  }

  update(index: number, value: Value): void {
    const tensor = this.operator.inputs[index];
    ensure(this.frame.graph.tensors[tensor].isVariable, () => `input ${index} is not a variable`);
    this.frame.write(tensor, value);
  }

  /** A result as the file stores it. */
  stored(result: Slot, index: number): Slot {
    const { b } = this;
    const declared = this.declaredOutput(index);
    const scaling = scalingOf(declared);
    if (!scaling || !(result instanceof Value) || !isFloat(result.dtype) || declared.isVariable) return result;
    this.frame.reading.notes.add(QUANTISED);
    return b.op("quantize", [result, b.constant(scaling.scale), b.constant(scaling.zero)], { axis: scaling.axis });
  }

  private has(index: number): boolean {
    return (this.operator.inputs[index] ?? -1) !== -1;
  }
}

const QUANTISED =
  "The model is quantised. It keeps its scales as quantize and dequantize pairs around float ops, " +
  "so its results match the source's only within quantisation error.";

const DYNAMIC_RANGE =
  "Quantised weights were read as the floats that they stand for. LiteRT also rounds the activations that meet them, " +
  "so the results match the source's only within quantisation error.";
