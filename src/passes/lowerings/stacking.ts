/**
 * Turns a loop's stacked outputs into carried buffers, for targets whose loops can only carry.
 *
 * Such runtimes copy every carried tensor in every iteration, so one buffer of T rows would cost T² row copies.
 * The loop is therefore nested three deep. The innermost one fills a block of a few rows, and each outer one stores
 * what the one inside it has filled:
 *
 *   for i: for j: for k: { state, row = body(state); block[k] = row }; part[j] = block }; all[i] = part }
 *
 * The body stands once, all three loops stop when the source's would, and no shape changes between iterations. Steps
 * are counted in int32, as not every runtime indexes by int64.
 */
import { BYTES, type DType } from "../../graph/dtype.js";
import type { Call, Node, Value } from "../../graph/graph.js";
import { isStatic, repeated, type Shape } from "../../graph/shape.js";
import { countOf } from "../../graph/tensor.js";
import type { Builder } from "../../ops/builder/builder.js";
import { scanOperands, whileOperands } from "../../ops/control.js";
import type { Lowering } from "../capabilities.js";
import { shapeOutside } from "../loops/outer-shapes.js";

/** An innermost block stays in the first-level cache, and is long enough to hide the cost of entering a loop. */
const BLOCK_BYTES = 2 ** 15;
const FEWEST_ROWS = 8;
const MOST_ROWS = 256;
/** Blocks that a loop of unknown length fills before it appends them to its result. */
const BLOCKS_PER_PART = 16;

interface Row {
  readonly dtype: DType;
  readonly shape: Shape;
}

/** Where a loop stands between two iterations. */
interface Progress {
  readonly again: Value;
  readonly steps: Value;
  readonly state: readonly Value[];
}

type Step = (
  progress: Progress,
  slices: readonly Value[],
) => { again: Value; state: readonly Value[]; rows: readonly Value[] };

/** Repeats `iterate` while the source's loop goes on and `more` holds, carrying `extras` beside its progress. */
function repeat(
  b: Builder,
  from: Progress,
  extras: readonly Value[],
  iterate: (
    progress: Progress,
    extras: readonly Value[],
  ) => { progress: Progress; extras: readonly Value[]; more?: Value },
) {
  const flat = ({ again, steps, state }: Progress, rest: readonly Value[]) => [again, steps, ...state, ...rest];
  const sorted = ([again, steps, ...rest]: readonly Value[]) => ({
    progress: { again, steps, state: rest.slice(0, from.state.length) },
    extras: rest.slice(from.state.length),
  });
  const loop = b.while(from.again, flat(from, extras), (values) => {
    const before = sorted(values);
    const { progress, extras, more } = iterate(before.progress, before.extras);
    return { condition: more ? b.and(progress.again, more) : progress.again, carried: flat(progress, extras) };
  });
  return sorted(loop.carried);
}

function advance(b: Builder, step: Step, progress: Progress, slices: readonly Value[]) {
  const { again, state, rows } = step(progress, slices);
  return { progress: { again, state, steps: b.add(progress.steps, 1) }, rows };
}

/** Inside a loop it is known that the source's goes on, so the next loop in starts without a test. */
const entered = (b: Builder, progress: Progress): Progress => ({ ...progress, again: b.scalar(true, "bool") });

/** Fills buffers of the shape [...sizes, ...row], with one loop for each size. `slicesAt` gives each level's inputs. */
function fill(
  b: Builder,
  step: Step,
  from: Progress,
  [size, ...inner]: readonly Value[],
  buffers: readonly Value[],
  slicesAt: (index: Value) => readonly Value[],
): { progress: Progress; rows: readonly Value[] } {
  const { progress, extras } = repeat(b, from, [b.scalar(0, "int32"), ...buffers], (current, [index, ...held]) => {
    const slices = slicesAt(index);
    const { progress, rows } =
      inner.length === 0
        ? advance(b, step, current, slices)
        : fill(
            b,
            step,
            entered(b, current),
            inner,
            held.map((buffer) => b.gather(buffer, index)),
            (i) => slices.map((x) => b.gather(x, i)),
          );
    const stored = held.map((buffer, i) => {
      const row = inner.length === 0 && rows[i].rank >= buffer.rank ? b.reshape(rows[i], [-1]) : rows[i];
      return b.op("update_slice", [buffer, b.unsqueeze(row, [0]), b.dim(index)], { axis: 0 });
    });
    const next = b.add(index, 1);
    return {
      progress,
      extras: [next, ...stored],
      more: b.less(
        next,
        b.outside(() => b.cast(size, "int32")),
      ),
    };
  });
  return { progress, rows: extras.slice(1) };
}

/** Rows of a high rank are stored flat, so that the buffers' extra axes stay within the target's limit. */
function emptyBuffers(b: Builder, sizes: readonly Value[], rows: readonly Row[]): Value[] {
  return rows.map(({ dtype, shape }) =>
    b.zeros([...sizes, ...(isStatic(shape) && shape.length > 2 ? [countOf(shape)] : shape)], dtype),
  );
}

function rowsPerBlock(rows: readonly Row[]): number {
  const bytes = rows.reduce(
    (sum, { dtype, shape }) => sum + BYTES[dtype] * countOf(shape.filter((size) => typeof size === "number")),
    0,
  );
  return Math.min(Math.max(Math.floor(BLOCK_BYTES / bytes), FEWEST_ROWS), MOST_ROWS);
}

/** Three sizes, none of them 0, whose product just covers `count`. The outermost is smallest, as its buffer is out of cache. */
function levelSizes(b: Builder, count: Value, blockRows: number): Value[] {
  const ceilDiv = (x: Value, y: Value | number) => b.add(b.floorDiv(b.sub(x, 1), y), 1);
  const steps = b.max(b.cast(count, "int32"), 1);
  const blocks = ceilDiv(steps, blockRows);
  const parts = b.cast(b.op("ceil", [b.mul(b.sqrt(b.cast(blocks, "float32")), 0.5)]), "int32");
  const sizes = [parts, ceilDiv(blocks, parts), ceilDiv(steps, blocks)].map((size) => b.cast(size, "int64"));
  return sizes.filter((size, level) => level === 2 || size.constant?.numeric[0] !== 1);
}

function stackCounted(b: Builder, step: Step, from: Progress, call: Call<"scan">, rows: readonly Row[]): Value[] {
  const { count, sliced } = scanOperands(call.inputs, call.attrs);
  const sizes = levelSizes(b, count, rowsPerBlock(rows));
  const capacity = sizes.reduce((product, size) => b.mul(product, size));
  const last = b.sub(count, 1);
  const lastStep = b.cast(last, "int32");
  const inOrder = (steps: Value) => (call.attrs.reverse ? b.sub(lastStep, steps) : steps);
  const upTo = (limit: Value) => b.cast(b.range(limit), "int32");
  const positions = b.reshape(inOrder(b.min(upTo(capacity), lastStep)), sizes);
  const slicesAt = (index: Value) =>
    sliced.map((x) => b.gather(x, sizes.length === 1 ? inOrder(index) : b.gather(positions, index)));
  const filled = fill(b, step, from, sizes, emptyBuffers(b, sizes, rows), slicesAt);
  const stacked = filled.rows.map((buffer, i) =>
    b.gather(b.reshape(buffer, [capacity, ...rows[i].shape]), inOrder(upTo(count))),
  );
  return [...filled.progress.state, ...stacked];
}

/** Without a count, the outermost loop appends each filled part to the result. */
function stackUncounted(b: Builder, step: Step, from: Progress, rows: readonly Row[]): Value[] {
  const blockRows = rowsPerBlock(rows);
  const sizes = [b.scalar(BLOCKS_PER_PART), b.scalar(blockRows)];
  const blank = emptyBuffers(b, sizes, rows);
  const nothing = rows.map(({ dtype, shape }) => b.zeros([0, ...shape], dtype));
  const { progress, extras } = repeat(b, from, nothing, (current, soFar) => {
    const part = fill(b, step, entered(b, current), sizes, blank, () => []);
    const flat = part.rows.map((buffer, i) => b.reshape(buffer, [BLOCKS_PER_PART * blockRows, ...rows[i].shape]));
    return { progress: part.progress, extras: soFar.map((all, i) => b.concat([all, flat[i]], 0)) };
  });
  return [...progress.state, ...extras.map((all) => b.gather(all, b.range(progress.steps)))];
}

/** Rows whose shape only the body finds out are appended flat, one by one, and their shape is carried along. */
function stackUnshaped(
  b: Builder,
  step: Step,
  from: Progress,
  sliced: (steps: Value) => Value[],
  results: readonly Value[],
): Value[] {
  const initial = results.flatMap(({ dtype, rank }) => [b.zeros([0], dtype), b.vector(repeated(0, rank - 1))]);
  const { progress, extras } = repeat(b, from, initial, (current, held) => {
    const { progress, rows } = advance(b, step, current, sliced(current.steps));
    return {
      progress,
      extras: rows.flatMap((row, i) => [b.concat([held[2 * i], b.reshape(row, [-1])], 0), b.shape(row)]),
    };
  });
  const stacked = results.map(({ shape }, i) => {
    const row = shape
      .slice(1)
      .map((size, axis) => (typeof size === "number" ? size : b.gather(extras[2 * i + 1], axis)));
    return b.reshape(extras[2 * i], [progress.steps, ...row]);
  });
  return [...progress.state, ...stacked];
}

/** The rows' types in terms of the new operands, if all follow from those. */
function knownRows(call: Call, node: Node, results: readonly Value[]): Row[] | undefined {
  const operands = node.inputs.map((operand, i) => [operand, call.inputs[i]] as const);
  const rows: Row[] = [];
  for (const result of results) {
    const shape = shapeOutside(result.shape.slice(1), operands);
    if (!shape) return undefined;
    rows.push({ dtype: result.dtype, shape });
  }
  return rows;
}

function stackScan(b: Builder, call: Call<"scan">, results: readonly Value[], rows?: readonly Row[]): Value[] {
  const { body, carried, reverse } = call.attrs;
  const { count, initial, sliced, whole } = scanOperands(call.inputs, call.attrs);
  const last = b.cast(b.sub(count, 1), "int32");
  const indexAt = (steps: Value) => (reverse ? b.sub(last, steps) : steps);
  const step: Step = ({ steps, state }, slices) => {
    const values = b.inline(body, [b.dim(indexAt(steps)), ...state, ...slices, ...whole]);
    return { again: b.less(steps, last), state: values.slice(0, carried), rows: values.slice(carried) };
  };
  const from = { again: b.less(0, count), steps: b.scalar(0, "int32"), state: initial };
  if (rows) return stackCounted(b, step, from, call, rows);
  const values = stackUnshaped(b, step, from, (steps) => sliced.map((x) => b.gather(x, indexAt(steps))), results);
  return values.map((value, i) => (reverse && i >= carried ? b.reverse(value, [0]) : value));
}

function stackWhile(b: Builder, call: Call<"while">, results: readonly Value[], rows?: readonly Row[]): Value[] {
  const { body, carried } = call.attrs;
  const { condition, initial, whole } = whileOperands(call.inputs, call.attrs);
  const step: Step = ({ state }) => {
    const [again, ...values] = b.inline(body, [...state, ...whole]);
    return { again, state: values.slice(0, carried), rows: values.slice(carried) };
  };
  const from = { again: condition, steps: b.scalar(0, "int32"), state: initial };
  return rows ? stackUncounted(b, step, from, rows) : stackUnshaped(b, step, from, () => [], results);
}

export const stackInBlocks: Lowering = (b, call, node) => {
  if (call.op !== "scan" && call.op !== "while") return undefined;
  const results = node.outputs.slice(call.attrs.carried);
  if (results.length === 0) return undefined;
  const rows = knownRows(call, node, results);
  return call.op === "scan" ? stackScan(b, call, results, rows) : stackWhile(b, call, results, rows);
};

/** A scan that stacks nothing is one loop. */
export const countInInt32: Lowering = (b, call, node) =>
  call.op === "scan" && node.outputs.length === call.attrs.carried ? stackScan(b, call, []) : undefined;
