import { type DType, isFloat } from "../../../graph/dtype.js";
import { ensure } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Builtin } from "../schema/builtins.js";
import type { FileOperator, FileTensor } from "../schema/decode.js";
import type { Frame, Slot } from "./frame.js";
import { Resource } from "./memory.js";
import { Options } from "./options.js";
import { dtypeOf, isComplex, type Scaling, scalingOf } from "./tensors.js";

/** These take the integers of a quantised tensor as they are. */
const ON_LEVELS: readonly Builtin[] = ["CAST", "BITCAST", "DENSIFY", "SHAPE"];

const USUAL = { x: 0, w: 1, bias: 2 };
const BIASED: Partial<Record<Builtin, typeof USUAL>> = {
  FULLY_CONNECTED: USUAL,
  CONV_2D: USUAL,
  DEPTHWISE_CONV_2D: USUAL,
  TRANSPOSE_CONV: { x: 2, w: 1, bias: 3 },
};

/** One operator, about to be translated. A quantised one is a float op between `dequantize` and `quantize`. */
export class Step<Name extends Builtin = Builtin> {
  private readonly tracked: Options<Name>;

  constructor(
    readonly frame: Frame,
    readonly name: Name,
    readonly operator: FileOperator,
  ) {
    this.tracked = new Options(frame.reading.file, operator, name);
  }

  get b() {
    return this.frame.b;
  }

  get options() {
    return this.tracked.fields;
  }

  ignore(...options: string[]): void {
    this.tracked.ignore(...options);
  }

  note(sentence: string): void {
    this.frame.reading.notes.add(sentence);
  }

  refuseUnread(): void {
    this.tracked.refuseUnread();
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
    const scaling = this.scalingAt(index);
    if (!scaling || isFloat(stored.dtype) || this.takesLevels(scaling)) return stored;
    const keepsScales = this.outputCount > 0 && scalingOf(this.declaredOutput()) && stored.dtype !== "int64";
    const { constant } = stored;
    if (constant && !keepsScales) {
      if (this.name !== "DEQUANTIZE") {
        this.note(DYNAMIC_RANGE);
        this.frame.reading.roundsActivations = true;
      }
      return this.frame.reading.realWeights(constant, scaling);
    }
    this.note(QUANTISED);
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
    this.note(QUANTISED);
    return b.op("quantize", [result, b.constant(scaling.scale), b.constant(scaling.zero)], { axis: scaling.axis });
  }

  /** LiteRT adds an integer bias to the sum of products as it is, whatever scale the file gives it. */
  scalingAt(index: number): Scaling | undefined {
    const declared = (at: number) => this.frame.graph.tensors[this.operator.inputs[at]];
    const places = BIASED[this.name];
    if (places?.bias !== index) return scalingOf(declared(index));
    const [x, w] = [places.x, places.w].map((at) => declared(at) && scalingOf(declared(at)));
    if (!x || !w) return scalingOf(declared(index));
    const scale = Tensor.generate("float32", w.scale.shape, (i) => x.scale.numeric[0] * w.scale.numeric[i]);
    return { scale, zero: Tensor.generate(dtypeOf(declared(index).type), scale.shape, () => 0), axis: 0 };
  }

  /** A gather that keeps its table's scale moves only the rows that it picks, and not the whole table, into floats. */
  private takesLevels({ scale, zero }: Scaling): boolean {
    const result = this.name === "GATHER" ? scalingOf(this.declaredOutput()) : undefined;
    const kept = scale.size === 1 && result?.scale.data[0] === scale.data[0] && result.zero.data[0] === zero.data[0];
    return kept || ON_LEVELS.includes(this.name);
  }

  private has(index: number): boolean {
    return (this.operator.inputs[index] ?? -1) !== -1;
  }
}

const QUANTISED =
  "The model is quantised. It keeps its scales, but each runtime rounds in its own way, " +
  "so its results match the source's only within quantisation error.";

const DYNAMIC_RANGE =
  "Quantised weights were read as the floats that they stand for. LiteRT also rounds the activations that meet them, " +
  "so the results match the source's only within quantisation error.";
