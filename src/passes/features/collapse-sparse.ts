/**
 * Feature columns pack the present ids of a dense input into a sparse tensor, work on that, and add it up by row again.
 * This does the work on the dense input under a mask, so that no size depends on the data:
 *
 *   at = non_zero(present)                             ids  = lookup(x)
 *   ids = lookup(gather_nd(x, at))              →      rows = gather(table, select(present, ids, 0))
 *   y = segment_sum(gather(table, ids), at[:, 0])      y    = sum(select(present, rows, 0), axis 1)
 *
 * Each value that descends from a `non_zero` gets a dense twin for as long as every op treats its rows one by one.
 * An op that ends the detour, a segment reduction or a scatter, is then built from the twins. Nothing else is replaced:
 * whatever still reads the sparse values keeps them, and twins that nothing reads are dropped.
 *
 * Rows that are masked out never reach a result, and never make a gather or a division fail. Where an op pairs the
 * rows of two masks, as ids and their weights, the k-th still meets the k-th; the masks must have equal counts.
 */
import * as D from "../../graph/dim.js";
import {
  type Call,
  contents,
  type Graph,
  hasOp,
  producedBy,
  regionsOf,
  splatOf,
  type Value,
} from "../../graph/graph.js";
import { sameShape } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { combine } from "../../ops/features/sparse.js";
import { segmentCount } from "../../ops/recipes/sparse.js";
import { rewrite } from "../rewrite.js";
import {
  alignedTo,
  type Cells,
  coordinates,
  inStep,
  isCoordinates,
  isFull,
  masked,
  type Packed,
  rowByRow,
  uniform,
} from "./packing.js";

export function collapseSparse(graph: Graph): Graph {
  if (!hasOp(graph, "non_zero", "ragged_positions")) return graph;
  const twins = new Twins();
  let collapsed = false;
  const rewritten = rewrite(graph, (b, call) => {
    const dense = twins.end(b, call);
    collapsed ||= dense !== undefined;
    return dense ?? twins.follow(b, call) ?? selectByRow(b, call);
  });
  return collapsed ? rewritten : graph;
}

/** The detour ends by zeroing the empty rows: select(tile(empty), zeros, y). Broadcasting does that by itself. */
function selectByRow(b: Builder, { op, inputs: [condition, fill, y] }: Call): Value | undefined {
  if (op !== "select" || !sameShape(condition.shape, y.shape) || !sameShape(fill.shape, y.shape)) return undefined;
  const rows = producedBy(condition, "tile")?.inputs[0];
  const scalar = uniform(fill);
  return rows && scalar && sameShape(rows.shape, y.shape.with(-1, 1)) ? b.select(rows, scalar, y) : undefined;
}

/** The grid as [rows, width]. */
const asRows = ({ grid }: Cells): [D.Dim, D.Dim] => [grid[0], D.product(grid.slice(1))];

const byRow = (b: Builder, cells: Cells, x: Value) => b.reshape(x, [...asRows(cells), ...x.shape.slice(1)]);

const keepsDuplicates = ({ order }: Cells) => !order || !producedBy(order, "unique");

class Twins {
  readonly #packed = new Map<Value, Packed>();
  /** The conditions that these indices into packed values stand for: the results of `non_zero` on a packed vector. */
  readonly #filters = new Map<Value, Packed>();
  /** The results of `sparse_order`, with the cells that each sorts. */
  readonly #sorts = new Map<Value, Cells>();
  /** Dense [rows, width] forms of scatters that only moved values within their rows, and padded them with negatives. */
  readonly #bags = new Map<Value, Value>();

  /** Builds the op as it is, and notes its results' twins. */
  follow(b: Builder, call: Call): readonly Value[] | undefined {
    const starts = call.op === "non_zero" || call.op === "ragged_positions";
    const continues = call.inputs.some((input) => this.#packed.has(input) || this.#filters.has(input));
    if (!(starts || continues) || regionsOf(call).length > 0) return undefined;
    const operands = call.inputs.map((input) => this.#packed.get(input));
    if (call.op === "fill_empty_rows") return this.#fillEmptyRows(b, call, operands);
    const results = b.emit(call);
    if (this.#packed.has(results[0]) || results[0].constant) return results;
    const twin = this.#twinOf(b, call, operands, results);
    if (twin) this.#packed.set(results[0], twin);
    return results;
  }

  #twinOf(
    b: Builder,
    call: Call,
    operands: readonly (Packed | undefined)[],
    results: readonly Value[],
  ): Packed | undefined {
    const [x, y] = call.inputs;
    const [first, second] = operands;
    const [result] = results;
    switch (call.op) {
      case "non_zero":
      case "ragged_positions": {
        if (first) {
          if (x.rank === 1 && keepsDuplicates(first)) this.#filters.set(result, first);
          return undefined;
        }
        if (x.rank === 0) return undefined;
        const at = coordinates(b, { grid: x.shape, mask: b.reshape(x, [b.count(x.shape)]) });
        if (call.op === "non_zero") return at;
        const places = b.op("cum_sum", [b.cast(x, "int64")], { axis: 1, exclusive: true, reverse: false });
        return {
          ...at,
          dense: b.concat([b.slice(at.dense, 1, 0, 1), b.reshape(places, [at.mask.shape[0], 1])], 1),
          axes: [0, undefined],
        };
      }
      case "gather_nd": {
        const covered =
          second && call.attrs.batchDims === 0 && !first && isCoordinates(second) ? second.grid : undefined;
        if (!second || !covered || !sameShape(x.shape.slice(0, covered.length), covered)) return undefined;
        return {
          ...second,
          dense: b.reshape(x, [second.mask.shape[0], ...x.shape.slice(covered.length)]),
          axes: undefined,
        };
      }
      case "sparse_reshape":
        if (!first || !isCoordinates(first) || !sameShape(contents(y), first.grid)) return undefined;
        return contents(call.inputs[2]).every(D.isKnown)
          ? coordinates(b, { grid: contents(call.inputs[2]), mask: first.mask })
          : undefined;
      case "unique":
        return first && !first.order && x.rank === 1 ? { ...first, order: results[1], axes: undefined } : undefined;
      case "sparse_order":
        if (first && !first.order) this.#sorts.set(result, { ...first, order: result });
        return undefined;
      case "reshape":
      case "squeeze": {
        const filter = this.#filters.get(x);
        if (filter && result.rank === 1) this.#filters.set(result, filter);
        break;
      }
      case "gather":
        if (first && call.attrs.axis === 0) return this.#selected(b, first, y);
    }
    return rowByRow(b, call, operands, result);
  }

  /** gather(x, picks), where the picks undo a `unique`, sort the rows, or keep those that meet a condition. */
  #selected(b: Builder, x: Packed, picks: Value): Packed | undefined {
    if (!keepsDuplicates(x) && x.order === (producedBy(picks, "cast")?.inputs[0] ?? picks))
      return { ...x, order: undefined };
    const sort = x.order ? undefined : this.#sorts.get(picks);
    if (sort) return { ...sort, dense: alignedTo(b, sort, x), axes: x.mask === sort.mask ? x.axes : undefined };
    const filter = picks.rank === 1 ? this.#filters.get(picks) : undefined;
    if (!filter || !inStep(x, filter)) return undefined;
    return { ...x, mask: b.and(x.mask, alignedTo(b, x, filter)), everyRow: false };
  }

  /** An empty row gets the fill in its first cell. A grid that may have no columns gets one more. */
  #fillEmptyRows(b: Builder, call: Call, [at, values]: readonly (Packed | undefined)[]): readonly Value[] {
    const results = b.emit(call);
    const [, , shape, fill] = call.inputs;
    if (!at || !values || at.order || values.order || at.axes?.[0] !== 0 || !D.same(contents(shape)[0], at.grid[0]))
      return results;
    const [rows, width] = asRows(at);
    const extra = D.atMost(1, width) ? 0 : 1;
    const grid = [rows, D.add(width, extra)];
    const widened = (x: Value) => {
      const matrix = byRow(b, at, x);
      const spare = b.zeros(matrix.shape.with(1, extra), x.dtype);
      return b.reshape(b.concat([matrix, spare], 1), [b.count(grid), ...x.shape.slice(1)]);
    };
    const before = { grid, mask: widened(at.mask) };
    const present = byRow(b, before, before.mask);
    const empty = b.not(b.reduce("any", present, [1], true));
    const filled = b.reshape(b.or(present, b.and(empty, b.equal(b.range(grid[1]), 0))), [b.count(grid)]);
    const cells = { grid, mask: grid[1] === 1 ? b.full([rows], true, "bool") : filled, everyRow: true };
    const starts = b.pad(b.slice(coordinates(b, cells).dense, 1, 0, 1), [0, 0], [0, at.axes.length - 1]);
    this.#packed.set(results[0], {
      ...cells,
      dense: masked(b, before, widened(at.dense), starts),
      axes: at.axes.map((_, i) => (i ? undefined : 0)),
    });
    this.#packed.set(results[1], { ...cells, dense: masked(b, before, widened(alignedTo(b, at, values)), fill) });
    return [results[0], results[1], b.squeeze(empty, [1])];
  }

  /** The dense form of an op that ends a detour. */
  end(b: Builder, call: Call): Value | undefined {
    if (call.op === "segment_reduce") return this.#segments(b, call);
    if (call.op === "scatter_nd") return this.#scatter(b, call);
    return call.op === "reduce_sum" ? this.#bagCounts(b, call) : undefined;
  }

  /** The dense rows that go with `at`. */
  #rowsFor(b: Builder, at: Packed, x: Value): Value | undefined {
    const twin = this.#packed.get(x);
    const fill = uniform(x);
    if (!twin) return fill && b.broadcast(fill, [at.mask.shape[0], ...x.shape.slice(1)]);
    return inStep(twin, at) ? alignedTo(b, at, twin) : undefined;
  }

  #segments(b: Builder, { inputs: [data, ids], attrs }: Call<"segment_reduce">): Value | undefined {
    const at = this.#packed.get(ids);
    const terms = at?.axes?.[0] === 0 && !at.order ? this.#rowsFor(b, at, data) : undefined;
    if (!at || !terms) return undefined;
    const total = (x: Value) => b.sum(byRow(b, at, x), [1]);
    const sums = total(masked(b, at, terms, 0));
    const single = isFull(at) && asRows(at)[1] === 1;
    const combined = single ? sums : combine(b, attrs.combiner, sums, total(b.cast(at.mask, data.dtype)));
    return at.everyRow ? combined : b.slice(combined, 0, 0, segmentCount(b, masked(b, at, at.dense, -1)));
  }

  #scatter(b: Builder, call: Call<"scatter_nd">): Value | undefined {
    const {
      inputs: [base, positions, updates],
      attrs,
    } = call;
    const at = this.#packed.get(positions);
    const rows =
      at && keepsDuplicates(at) && positions.rank === 2 && !attrs.negative ? this.#rowsFor(b, at, updates) : undefined;
    if (!at || !rows) return undefined;
    if (isCoordinates(at) && sameShape(base.shape.slice(0, at.grid.length), at.grid)) {
      if (attrs.reduction !== "replace" && attrs.reduction !== "add") return undefined;
      const old = uniform(base) ?? b.reshape(base, rows.shape);
      return b.reshape(masked(b, at, attrs.reduction === "add" ? b.add(old, rows) : rows, old), base.shape);
    }

    if (base.rank !== 2 || rows.rank !== 1 || at.axes?.[0] !== 0 || !D.same(base.shape[0], at.grid[0]))
      return undefined;
    if (attrs.reduction === "add") {
      const columns = masked(b, at, b.gather(at.dense, 1, 1), -1);
      const sums = b.op("bincount", [byRow(b, at, columns), b.size(base, 1), byRow(b, at, rows)], { binary: false });
      return b.add(base, sums);
    }
    if (attrs.reduction === "replace" && producedBy(positions, "ragged_positions") && splatOf(base) === -1) {
      this.#bags.set(b.emit(call)[0], byRow(b, at, masked(b, at, rows, -1)));
    }
    return undefined;
  }

  /** sum(one_hot(ids [rows, width]), axis 1) counts each row's ids, wherever in the row they stand. */
  #bagCounts(b: Builder, { inputs: [x], attrs }: Call<"reduce_sum">): Value | undefined {
    const [ids, depth, off, on] = producedBy(x, "one_hot")?.inputs ?? [];
    const bag = this.#bags.get(ids);
    if (!bag || attrs.keepDims || !sameShape(attrs.axes, [1]) || splatOf(off) !== 0) return undefined;
    return b.op("bincount", [bag, depth, on], { binary: false });
  }
}
