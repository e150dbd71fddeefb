import { InvalidModelError, refuse } from "../../../graph/errors.js";
import type { Value } from "../../../graph/graph.js";
import { MAX_NODES } from "../../../graph/limits.js";
import type { Tensor } from "../../../graph/tensor.js";
import { Reading } from "../../reading/reading.js";
import type { FileSubGraph, FileTensor, ModelFile } from "../schema/decode.js";
import type { CustomOps } from "./custom/index.js";
import type { Resource, Resources } from "./memory.js";
import { realWeights, type Scaling, storedTensor } from "./tensors.js";

/** What all subgraphs share during one pass over a model. */
export class FileReading extends Reading {
  /** The input that stands for each variable that one call leaves to the next. */
  readonly states = new Map<Resource, Value>();
  /** Whether an operator has dynamic-range weights. */
  roundsActivations = false;
  readonly #constants = new Map<string, Value | undefined>();
  readonly #weights = new Map<Tensor, Map<string, Value>>();
  #operators = 0;

  /** `cut` is the subgraph, if any, of which only a part is wanted. */
  constructor(
    readonly file: ModelFile,
    readonly customOps: CustomOps,
    readonly resources: Resources,
    readonly cut?: FileSubGraph,
  ) {
    super("operator");
  }

  /** Subgraphs share buffers, and each is read and written once. */
  constant(tensor: FileTensor): Value | undefined {
    const key = keyOf(tensor);
    if (!this.#constants.has(key) || tensor.sparsity) {
      const stored = storedTensor(this.file, tensor);
      this.#constants.set(key, stored && this.b.constant(stored));
    }
    return this.#constants.get(key);
  }

  realWeights(stored: Tensor, scaling: Scaling): Value {
    const { scale, zero, axis } = scaling;
    const known = this.#weights.get(stored) ?? new Map<string, Value>();
    const key = `${axis} ${scale.numbers()} ${zero.numbers()}`;
    const value = known.get(key) ?? this.b.constant(realWeights(stored, scaling));
    this.#weights.set(stored, known.set(key, value));
    return value;
  }

  /** A variable's value when a call begins. */
  atStart(variable: Resource): Value {
    if (!variable.inherited) this.resources.discoveries++;
    variable.inherited = true;
    const known = this.states.get(variable) ?? variable.initial;
    if (known) return known;
    const { dtype, shape } = variable.type ?? refuse(`the variable "${variable.name}" is never given a value`);
    return this.b.zeros(shape.map(Math.abs), dtype);
  }

  /** Subgraphs that call one another many times over could take for ever. */
  spend(operators: number): void {
    this.#operators += operators;
    if (this.#operators > MAX_NODES)
      throw new InvalidModelError(
        `The model has more than ${MAX_NODES} operators, with each call of a subgraph counted`,
      );
  }
}

const keyOf = ({ buffer, type, shape, sparsity, externalBuffer }: FileTensor) =>
  `${buffer} ${type} ${shape} ${!sparsity} ${externalBuffer}`;
