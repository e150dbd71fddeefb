/** The script of LiteRT's thread. */
import manifest from "@litertjs/core/package.json" with { type: "json" };
import type { Entry } from "../../formats/tflite/read/signature.js";
import { dtypeOf } from "../../formats/tflite/read/tensors.js";
import { BYTES } from "../../graph/dtype.js";
import { EvaluationError } from "../../graph/errors.js";
import { countOf, Tensor } from "../../graph/tensor.js";
import { type Session, type Tensors, timeCalls } from "../engine.js";
import { Harness, type HarnessSizes, KEYS } from "./litert-harness.js";
import { type LiteRtJob, MISSING_OP } from "./litert-job.js";
import { type CompiledModel, LiteRtModule } from "./litert-module.js";
import { serve } from "./serve.js";

/** The elements that each output has room for, until a call shows that it needs more. */
const FIRST_ROOM = 2 ** 16;

type Buffers = (name: string) => Uint8Array;

function shapeIn(buffers: Buffers, index: number): number[] {
  const sizes = (name: string, count: number) => Tensor.fromBytes("int32", [count], buffers(name).slice(0, 4 * count));
  const [rank] = sizes(KEYS.rank(index), 1).numbers();
  return sizes(KEYS.shape(index), rank).numbers();
}

class LiteRtSession implements Session {
  readonly engine = `LiteRT.js ${manifest.version} (LiteRT in WebAssembly)`;
  readonly inputs: readonly string[];
  private readonly entry: Entry;
  private readonly harness: Harness;
  private room: readonly number[];
  /** The model at the sizes of the last call, which serves as long as they stay. */
  private last?: { key: string; compiled: CompiledModel };

  constructor(
    private readonly module: LiteRtModule,
    { file, entry }: LiteRtJob,
  ) {
    this.entry = entry;
    this.inputs = entry.inputs.map(({ name }) => name);
    this.harness = new Harness(file, entry);
    this.room = entry.outputs.map(() => FIRST_ROOM);
    this.loadPlainly(file);
  }

  /** An app loads the file as it is, and so does this, to fail where the app would. */
  private loadPlainly(file: Uint8Array): void {
    try {
      this.module.compile([file]).delete();
    } catch (error) {
      // The sizes that stand in for dynamic ones need not suit the operators.
      const resizes = this.entry.inputs.some(({ tensor }) => this.harness.declared(tensor).shapeSignature.includes(-1));
      if (!resizes || !(error instanceof EvaluationError) || MISSING_OP.test(error.message)) throw error;
    }
  }

  async run(feed: Tensors): Promise<Tensors> {
    const tensors = this.inputs.map((name) => {
      const tensor = feed.get(name);
      if (!tensor) throw new EvaluationError(`The input ${name} is missing`);
      this.check(name, tensor);
      return tensor;
    });
    const inputs = tensors.map((tensor) => tensor.shape);
    const keyed = new Map(tensors.map((tensor, index) => [KEYS.input(index), tensor]));
    keyed.set(KEYS.always, Tensor.scalar("bool", true));
    const values = () => this.call({ inputs, room: this.room }, keyed, (buffers) => this.outputsIn(buffers));
    try {
      return values();
    } catch (error) {
      if (!(error instanceof EvaluationError)) throw error;
      // If it was not for want of room, the model fails again when it is asked only for its shapes.
      const counts = (buffers: Buffers) => this.entry.outputs.map((_, index) => countOf(shapeIn(buffers, index)));
      this.room = this.call({ inputs }, keyed, counts).map((count) => Math.max(count, FIRST_ROOM));
      return values();
    }
  }

  time(feed: Tensors, calls: number): Promise<number[]> {
    return timeCalls(() => this.run(feed), calls);
  }

  async close(): Promise<void> {
    this.forget();
  }

  /** The harness would give an input any shape, where LiteRT changes only the sizes that the file calls dynamic. */
  private check(name: string, { dtype, shape }: Tensor): void {
    const declared = this.harness.declared(this.entry.inputs[this.inputs.indexOf(name)].tensor);
    const sizes = declared.shapeSignature.length > 0 ? declared.shapeSignature : declared.shape;
    const unranked = sizes.length === 0 && !declared.hasRank;
    const fits = sizes.length === shape.length && sizes.every((size, axis) => size === -1 || size === shape[axis]);
    if (dtype === dtypeOf(declared.type) && (fits || unranked)) return;
    const taken = `${dtypeOf(declared.type)}[${sizes.join(", ")}]`;
    throw new EvaluationError(`Input ${name} is ${dtype}[${shape.join(", ")}], but the model takes ${taken}`);
  }

  private call<Result>(sizes: HarnessSizes, feed: Tensors, read: (buffers: Buffers) => Result): Result {
    const key = JSON.stringify(sizes);
    if (this.last?.key !== key) {
      this.forget();
      this.last = { key, compiled: this.module.compile(this.harness.around(sizes)) };
    }
    try {
      return this.last.compiled.run(feed, read);
    } catch (error) {
      // A model that has failed once fails every later call.
      if (error instanceof EvaluationError) this.forget();
      throw error;
    }
  }

  private forget(): void {
    this.last?.compiled.delete();
    this.last = undefined;
  }

  private outputsIn(buffers: Buffers): Tensors {
    return new Map(
      this.entry.outputs.map(({ name, tensor }, index) => {
        const dtype = dtypeOf(this.harness.declared(tensor).type);
        const shape = shapeIn(buffers, index);
        const size = countOf(shape) * BYTES[dtype];
        const buffer = buffers(KEYS.values(index));
        if (buffer.length < size) throw new EvaluationError(`The output ${name} does not fit into its buffer`);
        return [name, Tensor.fromBytes(dtype, shape, buffer.slice(0, size))];
      }),
    );
  }
}

serve(async (job: LiteRtJob, wasm) => new LiteRtSession(await LiteRtModule.start(wasm), job));
