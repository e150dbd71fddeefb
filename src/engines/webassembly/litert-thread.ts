/** The script of LiteRT's thread. */
import manifest from "@litertjs/core/package.json" with { type: "json" };
import type { Entry } from "../../formats/tflite/read/signature.js";
import { dtypeOf } from "../../formats/tflite/read/tensors.js";
import { BYTES, type DType } from "../../graph/dtype.js";
import { EvaluationError } from "../../graph/errors.js";
import { allocate, countOf, Tensor } from "../../graph/tensor.js";
import { type Session, type Tensors, timeCalls } from "../engine.js";
import { Harness, type HarnessSizes, KEYS } from "./litert-harness.js";
import { type LiteRtJob, MISSING_OP } from "./litert-job.js";
import { type CompiledModel, LiteRtModule } from "./litert-module.js";
import { serve } from "./serve.js";

/** The elements that each output has room for, until a call shows that it needs more. */
const FIRST_ROOM = 2 ** 14;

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
  private readonly outputTypes: readonly DType[];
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
    this.outputTypes = entry.outputs.map(({ tensor }) => dtypeOf(this.harness.declared(tensor).type));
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
    for (;;) {
      const { counts, outputs } = this.call(tensors);
      if (outputs) return outputs;
      this.room = counts.map((count, index) => Math.max(count, this.room[index]));
    }
  }

  async time(feed: Tensors, calls: number): Promise<number[]> {
    // Spare room would be timed too.
    const outputs = await this.run(feed);
    this.room = [...outputs.values()].map(({ size }) => Math.max(size, 1));
    await this.run(feed);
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

  /** Gives the outputs, unless one has more elements than there is room for. */
  private call(inputs: readonly Tensor[]): { counts: number[]; outputs?: Tensors } {
    const sizes: HarnessSizes = { inputs: inputs.map((tensor) => tensor.shape), room: this.room };
    const feed = new Map(inputs.map((tensor, index) => [KEYS.input(index), tensor]));
    feed.set(KEYS.always, Tensor.scalar("bool", true));
    for (const [index, dtype] of this.outputTypes.entries()) {
      feed.set(KEYS.padding(index), Tensor.wrap(dtype, [this.room[index]], allocate(dtype, this.room[index])));
    }
    const key = JSON.stringify(sizes);
    if (this.last?.key !== key) {
      this.forget();
      this.last = { key, compiled: this.module.compile(this.harness.around(sizes)) };
    }
    try {
      return this.last.compiled.run(feed, (buffers) => this.read(buffers));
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

  private read(buffers: Buffers): { counts: number[]; outputs?: Tensors } {
    const shapes = this.outputTypes.map((_, index) => shapeIn(buffers, index));
    const counts = shapes.map(countOf);
    if (counts.some((count, index) => count > this.room[index])) return { counts };
    const outputs = this.outputTypes.map((dtype, index): [string, Tensor] => {
      const bytes = buffers(KEYS.values(index)).slice(0, counts[index] * BYTES[dtype]);
      return [this.entry.outputs[index].name, Tensor.fromBytes(dtype, shapes[index], bytes)];
    });
    return { counts, outputs: new Map(outputs) };
  }
}

serve(async (job: LiteRtJob, wasm) => new LiteRtSession(await LiteRtModule.start(wasm), job));
