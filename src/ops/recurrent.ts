/**
 * Recurrent layers: one direction each, time first. With T steps, batch B, input width I and hidden width H:
 *
 *   lstm(x[T,B,I], w[I,4H], r[H,4H], bias[4H], h[B,H], c[B,H], peepholes[3,H]?, mask?) gives (y[T,B,H], h, c)
 *   gru(x, w[I,3H], r[H,3H], bias[3H], h, recurrentBias[H], mask?) gives (y, h)
 *   rnn(x, w[I,H], r[H,H], bias[H], h, mask?) gives (y, h)
 *
 * With `reverse` the steps run from last to first, and y stays in the order of x.
 */

import * as D from "../graph/dim.js";
import { ensure } from "../graph/errors.js";
import type { Value } from "../graph/graph.js";
import { fixedSize, unifyShapes } from "../graph/shape.js";
import type { Type } from "../graph/type.js";
import type { AxisMap, Role } from "./axes/map.js";
import type { Builder } from "./builder/builder.js";
import { type Definition, ensureIndices, type Family, floatDType } from "./definition.js";

export interface Activation {
  readonly kind:
    | ("sigmoid" | "tanh" | "relu" | "softsign" | "softplus")
    | ("affine" | "leaky_relu" | "thresholded_relu" | "scaled_tanh" | "hard_sigmoid" | "elu");
  /** The kinds in the second row take these, with ONNX's meanings. The identity is `affine` with 1 and 0. */
  readonly alpha?: number;
  readonly beta?: number;
}

/**
 * Which steps count. A skipped step keeps the state.
 * - `lengths`: the last operand is int[B], and later steps give zeros.
 * - `zeros`, `repeat`: it is bool[T,B]. A skipped step gives zeros, or the output before it (zeros, if it is the first).
 */
export type Masking = "none" | "lengths" | "zeros" | "repeat";

export interface RecurrentAttributes {
  readonly reverse: boolean;
  readonly masking: Masking;
  /** f, g and h of the equations: three for lstm, two for gru and one for rnn. */
  readonly activations: readonly Activation[];
  /** Bounds what goes into f and g. */
  readonly clip?: number;
}

interface Attributes {
  /**
   * Gates in the order i, f, c, o, and peepholes in the order i, f, o. With z = x·w + h·r + bias:
   *   i = f(zi + pi·c), k = f(zf + pf·c), or 1 - i if `coupled`
   *   c' = k·c + i·g(zc), o = f(zo + po·c'), h' = o·h(c')
   */
  lstm: RecurrentAttributes & { readonly peepholes: boolean; readonly coupled: boolean };
  /**
   * Gates in the order z, r, n. With p = x·w + bias:
   *   z = f(pz + h·rz), r = f(pr + h·rr), h' = z·h + (1 - z)·n
   *   n = g(pn + r·(h·rn + recurrentBias)) with `resetAfter`, and g(pn + (r·h)·rn + recurrentBias) without
   */
  gru: RecurrentAttributes & { readonly resetAfter: boolean };
  /** h' = f(x·w + h·r + bias) */
  rnn: RecurrentAttributes;
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

export type RecurrentOp = keyof Attributes;

const BOUNDED = new Set<Activation["kind"]>(["sigmoid", "tanh", "softsign", "scaled_tanh", "hard_sigmoid"]);

export function activate(b: Builder, x: Value, { kind, alpha = 0, beta = 0 }: Activation): Value {
  switch (kind) {
    case "softsign":
      return b.div(x, b.add(b.abs(x), 1));
    case "affine":
      return b.add(b.mul(x, alpha), beta);
    case "thresholded_relu":
      return b.select(b.greater(x, alpha), x, 0);
    case "scaled_tanh":
      return b.mul(b.tanh(b.mul(x, beta)), alpha);
    case "hard_sigmoid":
      return b.op(kind, [x], { alpha, beta });
    case "leaky_relu":
    case "elu":
      return b.op(kind, [x], { alpha });
    default:
      return b.op(kind, [x]);
  }
}

interface Cell<A> {
  readonly gates: number;
  readonly states: readonly string[];
  readonly activations: number;
  /** The operands between the states and the mask, with their shapes. */
  extras(hidden: number, attrs: A): Record<string, number[]>;
  /** One step, from the projected input: the next states, with the output first. */
  step(b: Builder, projected: Value, state: readonly Value[], r: Value, extras: readonly Value[], attrs: A): Value[];
}

const affine = (b: Builder, x: Value, w: Value, bias: Value) => b.op("linear", [x, w, bias], { transposeB: false });

/** Applies activation `index` to a gate. */
function gate(b: Builder, z: Value, index: number, { activations, clip }: RecurrentAttributes): Value {
  return activate(b, clip === undefined ? z : b.clip(z, -clip, clip), activations[index]);
}

/** The strands of a recurrent layer, in their order. `fed` is the state as it goes back in, and `rows` those of the peepholes. */
const ROLES = {
  time: "scanned",
  batch: "through",
  width: "reduced",
  fed: "reduced",
  gates: "mixed",
  hidden: "mixed",
  rows: "reduced",
} satisfies Record<string, Role>;

const strands = (...names: (keyof typeof ROLES)[]) => names.map((name) => Object.keys(ROLES).indexOf(name));

function recurrent<A extends RecurrentAttributes>(cell: Cell<A>): Definition<A> {
  const sort = ([x, w, r, bias, ...rest]: readonly Value[], { masking }: A) => {
    const mask = masking === "none" ? undefined : rest.pop();
    return { x, w, r, bias, initial: rest.slice(0, cell.states.length), extras: rest.slice(cell.states.length), mask };
  };

  function infer(inputs: readonly Value[], attrs: A): Type[] {
    const { x, w, r, bias, initial, extras, mask } = sort(inputs, attrs);
    const dtype = floatDType(x, w, r, bias, ...initial, ...extras);
    ensure(x.rank === 3 && r.rank === 2, "a recurrent layer takes [time, batch, width]");
    const hidden = fixedSize(r.shape[0], "the hidden size");
    const wanted = Object.values(cell.extras(hidden, attrs));
    const complete = initial.length === cell.states.length && extras.length === wanted.length;
    ensure(
      complete && attrs.activations.length === cell.activations,
      "a recurrent layer lacks operands or activations",
    );
    const [time, given, width] = x.shape;
    const columns = cell.gates * hidden;
    const shapes = [[width, columns], [hidden, columns], [columns], ...wanted];
    for (const [i, value] of [w, r, bias, ...extras].entries()) unifyShapes(value.shape, shapes[i]);
    const state = initial.reduce((shape, value) => unifyShapes(shape, value.shape), [given, hidden] as Type["shape"]);
    if (mask && attrs.masking === "lengths") ensureIndices(mask);
    else if (mask) ensure(mask.dtype === "bool", "a mask is not boolean");
    if (mask) unifyShapes(mask.shape, attrs.masking === "lengths" ? [state[0]] : [time, state[0]]);
    return [{ dtype, shape: [time, ...state] }, ...initial.map(() => ({ dtype, shape: state }))];
  }

  function axes(inputs: readonly Value[], attrs: A): AxisMap {
    const { initial, extras, mask } = sort(inputs, attrs);
    const state = strands("batch", "hidden");
    return {
      roles: Object.values(ROLES),
      operands: [
        strands("time", "batch", "width"),
        strands("width", "gates"),
        strands("fed", "gates"),
        strands("gates"),
        ...initial.map(() => state),
        ...extras.map(({ rank }) => strands("rows", "hidden").slice(-rank)),
        mask && strands("time", "batch").slice(-mask.rank),
      ],
      results: [strands("time", "batch", "hidden"), state],
    };
  }

  return {
    operands(attrs) {
      const extras = Object.keys(cell.extras(0, attrs));
      return ["x", "w", "r", "bias", ...cell.states, ...extras, attrs.masking === "lengths" ? "lengths" : "mask"];
    },
    weights: ["w", "r"],
    axes: ({ inputs, attrs }) => axes(inputs, attrs),
    infer,
    cost: ([x, w, r]) => D.mul(D.mul(x.shape[0], x.shape[1]), D.add(D.product(w.shape), D.product(r.shape))),
    decompose(b, inputs, attrs) {
      const { x, w, r, bias, initial, extras, mask } = sort(inputs, attrs);
      const [time, batch, hidden] = infer(inputs, attrs)[0].shape;
      // The reshapes only tell the loop's types that the batch is one size throughout.
      const projected = affine(b, b.reshape(x, [time, batch, x.shape[2]]), w, bias);
      const carried = initial.map((state) => b.reshape(state, [batch, hidden]));
      const lengths = mask && attrs.masking === "lengths";
      const valid = lengths ? b.less(b.cast(b.unsqueeze(b.range(time), [1]), mask.dtype), mask) : mask;
      const sliced = valid ? [projected, b.reshape(valid, [time, batch, 1])] : [projected];
      if (attrs.masking === "repeat") carried.push(b.zeros([batch, hidden], x.dtype));

      const loop = b.scan({ count: b.dim(time), carried, sliced, reverse: attrs.reverse }, (step) => {
        const [input, counts] = step.slices;
        const next = cell.step(b, input, step.carried, r, extras, attrs);
        if (!counts) return { carried: next, stacked: [next[0]] };
        const kept = next.map((state, i) => b.select(counts, state, step.carried[i]));
        if (attrs.masking !== "repeat") return { carried: kept, stacked: [kept[0]] };
        const output = b.select(counts, next[0], step.carried[cell.states.length]);
        return { carried: [...kept, output], stacked: [output] };
      });
      const [y] = loop.stacked;
      return [
        valid && attrs.masking !== "repeat" ? b.select(sliced[1], y, 0) : y,
        ...loop.carried.slice(0, cell.states.length),
      ];
    },
  };
}

export const recurrentOps: Family<RecurrentOp> = {
  lstm: recurrent({
    gates: 4,
    states: ["h", "c"],
    activations: 3,
    extras: (hidden, { peepholes }): Record<string, number[]> => (peepholes ? { peepholes: [3, hidden] } : {}),
    step(b, projected, [h, c], r, [peepholes], attrs) {
      const [zi, zf, zc, zo] = b.split(b.add(b.matmul(h, r), projected), 1, 4);
      const open = (z: Value, row: number, cell: Value) =>
        gate(b, peepholes ? b.add(z, b.mul(cell, b.gather(peepholes, row))) : z, 0, attrs);
      const i = open(zi, 0, c);
      const f = attrs.coupled ? b.sub(1, i) : open(zf, 1, c);
      const next = b.add(b.mul(f, c), b.mul(i, gate(b, zc, 1, attrs)));
      return [b.mul(open(zo, 2, next), activate(b, next, attrs.activations[2])), next];
    },
  }),
  gru: recurrent({
    gates: 3,
    states: ["h"],
    activations: 2,
    extras: (hidden) => ({ recurrentBias: [hidden] }),
    step(b, projected, [h], r, [recurrentBias], attrs) {
      const hidden = fixedSize(r.shape[0], "the hidden size");
      const apart = (x: Value) => b.split(x, -1, [2 * hidden, hidden]);
      const [pzr, pn] = apart(projected);
      const gates = (recurrence: Value) => b.split(gate(b, b.add(recurrence, pzr), 0, attrs), 1, 2);
      const blend = (z: Value, recurrence: Value) => {
        const n = gate(b, b.add(recurrence, pn), 1, attrs);
        // The shorter form would lose h beside a far larger n.
        const isBounded = BOUNDED.has(attrs.activations[1].kind);
        return [isBounded ? b.add(n, b.mul(z, b.sub(h, n))) : b.add(b.mul(b.sub(1, z), n), b.mul(z, h))];
      };
      if (attrs.resetAfter) {
        const [hzr, hn] = apart(affine(b, h, r, b.pad(recurrentBias, [2 * hidden], [0])));
        const [z, reset] = gates(hzr);
        return blend(z, b.mul(reset, hn));
      }
      const [rzr, rn] = apart(r);
      const [z, reset] = gates(b.matmul(h, rzr));
      return blend(z, affine(b, b.mul(reset, h), rn, recurrentBias));
    },
  }),
  rnn: recurrent({
    gates: 1,
    states: ["h"],
    activations: 1,
    extras: () => ({}),
    step: (b, projected, [h], r, _, attrs) => [gate(b, b.add(b.matmul(h, r), projected), 0, attrs)],
  }),
};
