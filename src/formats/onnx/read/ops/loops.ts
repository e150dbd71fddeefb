import { ensure, refuse } from "../../../../graph/errors.js";
import { splatOf, type Value } from "../../../../graph/graph.js";
import { MAX_RANK } from "../../../../graph/limits.js";
import { movingAxis, repeated, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { loopValues } from "../../../../ops/builder/regions.js";
import type { OnnxNode, Subgraph, Translators } from "../node.js";
import { contentOf, type Operand, Optional, plain, presenceOf } from "../operand.js";
import { scalarOf } from "./elementwise.js";

/** Exporters write the largest integer for a loop that only its condition ends. */
const ENDLESS = 2 ** 31 - 1;

const isEmptyList = ({ list }: Value) => list?.length === 0;
const isSizes = (operand: Operand) =>
  !(operand instanceof Optional) && operand.dtype === "int64" && !!(operand.constant ?? operand.symbolic);

/** Whether a loop only works on sizes, as PyTorch's export of `as_strided` does, with a step for each axis. */
function isShapeArithmetic(limit: number, initial: readonly Operand[], body: Subgraph): boolean {
  const startsKnown = initial.every((x) => isSizes(x) || (!(x instanceof Optional) && isEmptyList(x)));
  const isKnown = (x: Operand) => isSizes(x) || (!(x instanceof Optional) && !!x.constant);
  return limit <= MAX_RANK && startsKnown && body.captured().every(isKnown);
}

const countersOf = (b: Builder, index: Value, { ranks }: Subgraph) =>
  [index, b.scalar(true, "bool")].map((value, i) => b.reshape(value, repeated(1, ranks[i] ?? 0)));

/** Reads each step on its own, so that ranks may change. Gives nothing if the loop might end early. */
function writtenOut(b: Builder, limit: number, initial: Operand[], body: Subgraph): Operand[] | undefined {
  let state = initial;
  for (let index = 0; index < limit; index++) {
    const [again, ...results] = body.read([...countersOf(b, b.scalar(index), body), ...state]);
    if (!again || !splatOf(plain(again)) || results.length !== state.length) return undefined;
    state = results;
  }
  return state;
}

function loop(b: Builder, node: OnnxNode): Operand[] {
  const [given, first] = [node.optional(0), node.optional(1)].map((value) => value && scalarOf(b, value));
  const limit = given?.constant && given.constant.numeric[0] >= ENDLESS ? undefined : given;
  const initial = node.operands(2);
  const body = node.body("body");
  const yes = b.scalar(true, "bool");
  const steps = splatOf(first ?? yes) ? limit && splatOf(limit) : undefined;
  const direct = steps && isShapeArithmetic(steps, initial, body) && writtenOut(b, steps, initial, body);
  if (direct && node.outputCount <= initial.length) return direct;

  const goesOn = (index: Value, condition: Value) => (limit ? b.and(b.less(index, limit), condition) : condition);

  // An optional is carried as its content, with its presence behind all the contents.
  const optionals = initial.flatMap((operand, i) => (operand instanceof Optional ? [i] : []));
  const pack = (operands: readonly Operand[]) => [
    ...operands.map((operand, i) => (optionals.includes(i) ? contentOf(operand) : plain(operand))),
    ...optionals.map((i) => presenceOf(b, operands[i])),
  ];
  const unpack = (values: readonly Value[]) =>
    initial.map((_, i) =>
      optionals.includes(i) ? new Optional(values[initial.length + optionals.indexOf(i)], values[i]) : values[i],
    );

  const start = b.scalar(0);
  const { carried, stacked } = b.while(goesOn(start, first ?? yes), [start, ...pack(initial)], ([index, ...state]) => {
    const [again, ...results] = body.read([...countersOf(b, index, body), ...unpack(state)]);
    ensure(again && results.length >= initial.length, "the body gives too few values");
    const next = b.add(index, 1);
    return {
      condition: goesOn(next, scalarOf(b, plain(again))),
      carried: [next, ...pack(results.slice(0, initial.length))],
      stacked: results.slice(initial.length).map(plain),
    };
  });
  return [...unpack(carried.slice(1)), ...stacked];
}

/** Scans the last `num_scan_inputs` of `operands`. */
function scanOver(b: Builder, node: OnnxNode, operands: readonly Value[], directions: readonly number[]): Value[] {
  const kept = operands.length - node.count("num_scan_inputs");
  ensure(kept >= 0, "there are fewer inputs than num_scan_inputs");
  const [inputAxes, outputAxes, outputDirections] = ["input_axes", "output_axes", "output_directions"].map(
    (name) => node.ints(`scan_${name}`) ?? [],
  );
  // If every input runs backwards, so does the loop, and none has to be reversed.
  const reverse = operands.slice(kept).every((_, i) => directions[i] === 1);
  const turned = (x: Value, direction = 0) => ((direction === 1) === reverse ? x : b.reverse(x, [0]));
  const sliced = operands
    .slice(kept)
    .map((x, i) =>
      turned(b.transpose(x, movingAxis(x.rank, resolveAxis(inputAxes[i] ?? 0, x.rank), 0)), directions[i]),
    );
  const { read } = node.body("body");
  const { carried, stacked } = b.scan(
    { count: b.size(sliced[0], 0), carried: operands.slice(0, kept), sliced, reverse },
    (step) => loopValues(read([...step.carried, ...step.slices]).map(plain), kept),
  );
  const placed = (y: Value, i: number) =>
    b.transpose(turned(y, outputDirections[i]), movingAxis(y.rank, 0, resolveAxis(outputAxes[i] ?? 0, y.rank)));
  return [...carried, ...stacked.map(placed)];
}

function scan(b: Builder, node: OnnxNode): readonly Value[] {
  if (node.opset >= 9) return scanOver(b, node, node.inputs(), node.ints("scan_input_directions") ?? []);
  // In opset 8 every operand has a batch axis in front, and each batch entry is scanned alone.
  if (node.optional(0)) refuse("sequence_lens is not supported", "Export with opset 9 or later");
  const sliced = node.operands(1).map(plain);
  return b.scan({ count: b.size(node.input(1), 0), carried: [], sliced }, ({ slices }) => ({
    carried: [],
    stacked: scanOver(b, node, slices, node.ints("directions") ?? []),
  })).stacked;
}

export const loopOps: Translators = { Loop: loop, Scan: scan };
