/** Which values can change the order of their axes together, and how the ops between them are then built. */
import * as D from "../../graph/dim.js";
import { type Call, contents, type Node, regionsOf, type Value } from "../../graph/graph.js";
import { indices, invert, permute, type Shape, withoutAxes } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { asArray, type OneOrMore } from "../../ops/definition.js";
import { definitionOf } from "../../ops/index.js";
import type { ReduceAttributes } from "../../ops/reductions.js";

/** For each of a joint's groups, the axes that a value has in it. A group's axes move as one. */
type Groups = readonly (readonly number[])[];

/** Where a joint meets a value: as operand or result number `slot` of `owner`, or as its producer. */
export interface Port {
  readonly value: Value;
  readonly groups: Groups;
  readonly reader?: { readonly owner: object; readonly slot: number };
}

/** An op, or one value's way into, round and out of a region. Its state is an order of its groups. */
export interface Joint {
  readonly ports: readonly Port[];
  /** The first group has to stay first, as the steps of a loop do. */
  readonly pinned?: boolean;
  /** For an op: builds it on operands whose groups are in this order. `call` has them as they were. */
  readonly build?: (b: Builder, inputs: readonly Value[], order: readonly number[], call: Call) => OneOrMore<Value>;
}

export const permOf = ({ groups }: Pick<Port, "groups">, order: readonly number[]): number[] =>
  order.flatMap((group) => groups[group]);

/** One group for each of `count` axes; a value without the `absent` ones numbers the rest from 0. */
function groupsWithout(count: number, absent: readonly number[] = []): Groups {
  let next = 0;
  return indices(count).map((axis) => (absent.includes(axis) ? [] : [next++]));
}

const positionsIn = (order: readonly number[], groups: readonly number[]) =>
  groups.map((group) => order.indexOf(group));

/** The runs of axes that a reshape keeps, merges or splits, as groups on both sides. */
function reshapeGroups(from: Shape, to: Shape): [Groups, Groups] | undefined {
  const [left, right]: number[][][] = [[], []];
  for (let i = 0, j = 0; i < from.length || j < to.length; ) {
    const same = i < from.length && j < to.length && D.same(from[i], to[j]);
    const [a, b] = same ? [[i++], [j++]] : from[i] === 1 ? [[i++], []] : to[j] === 1 ? [[], [j++]] : [[i++], [j++]];
    for (;;) {
      if (i > from.length || j > to.length) return undefined;
      const [x, y] = [D.product(permute(from, a)), D.product(permute(to, b))];
      if (D.same(x, y)) break;
      if (D.exactDiv(y, x) !== undefined && i < from.length) a.push(i++);
      else if (j < to.length) b.push(j++);
      else return undefined;
    }
    left.push(a);
    right.push(b);
  }
  return [left, right];
}

function opJoint(node: Node): Joint | undefined {
  const [x] = node.inputs;
  const [y] = node.outputs;
  const operand = (slot: number, groups: Groups): Port => ({
    value: node.inputs[slot],
    groups,
    reader: { owner: node, slot },
  });
  const unary = (from: Groups, to: Groups, build: Joint["build"]) => ({
    ports: [operand(0, from), { value: y, groups: to }],
    build,
  });
  const missing = (value: Value) => indices(y.rank - value.rank);
  /** An operand of lower rank gets the axes that it lacks where they now are, unless they still come first. */
  const aligned = (b: Builder, value: Value, order: readonly number[]) => {
    const axes = positionsIn(order, missing(value));
    return value.rank === 0 || axes.every((axis) => axis < axes.length) ? value : b.unsqueeze(value, axes);
  };
  const { elementwise, transposed, data, infer } = definitionOf(node);
  const all = groupsWithout(y.rank);
  const results = node.outputs.map((value) => ({ value, groups: all }));

  if (elementwise) {
    return {
      ports: [...node.inputs.map((value, slot) => operand(slot, groupsWithout(y.rank, missing(value)))), ...results],
      build: (b, inputs, order, call) => b.emit({ ...call, inputs: inputs.map((value) => aligned(b, value, order)) }),
    };
  }
  if (transposed) {
    const slots = indices(node.inputs.length).filter(
      (slot) => (data?.includes(slot) ?? true) && node.inputs[slot].rank === y.rank,
    );
    return {
      ports: [...slots.map((slot) => operand(slot, all)), ...results],
      build: (b, inputs, order, call) => transposed(b, inputs, call.attrs, order),
    };
  }
  const shapeOf = (call: Call) => asArray(infer(call.inputs, call.attrs))[0].shape;
  if (node.op.startsWith("reduce_")) {
    const { axes, keepDims } = node.attrs as ReduceAttributes;
    return unary(groupsWithout(x.rank), groupsWithout(x.rank, keepDims ? [] : axes), (b, inputs, order) =>
      b.op(node.op as "reduce_sum", inputs, { axes: positionsIn(order, axes).sort((p, q) => p - q), keepDims }),
    );
  }
  switch (node.op) {
    case "arg_max":
    case "arg_min":
      return unary(groupsWithout(x.rank), groupsWithout(x.rank, [node.attrs.axis]), (b, inputs, order) =>
        b.op(node.op, inputs, { axis: order.indexOf(node.attrs.axis) }),
      );
    case "squeeze":
      return unary(groupsWithout(x.rank), groupsWithout(x.rank, node.attrs.axes), (b, [value], order) =>
        b.squeeze(value, positionsIn(order, node.attrs.axes)),
      );
    case "unsqueeze":
      return unary(groupsWithout(y.rank, node.attrs.axes), all, (b, [value], order) =>
        b.unsqueeze(value, positionsIn(order, node.attrs.axes)),
      );
    case "gather": {
      const { axis } = node.attrs;
      const count = node.inputs[1].rank;
      const to = indices(x.rank).map((i) =>
        i === axis ? indices(count).map((k) => axis + k) : [i < axis ? i : i + count - 1],
      );
      return unary(groupsWithout(x.rank), to, (b, inputs, order) =>
        b.op("gather", inputs, { ...node.attrs, axis: order.indexOf(axis) }),
      );
    }
    case "broadcast":
      if (!contents(node.inputs[1]).every(D.isKnown)) return undefined;
      return unary(groupsWithout(y.rank, missing(x)), all, (b, [value], order, call) =>
        b.broadcast(aligned(b, value, order), permute(shapeOf(call), order)),
      );
    case "reshape": {
      const groups = reshapeGroups(x.shape, y.shape);
      return (
        groups &&
        unary(...groups, (b, [value], order, call) =>
          b.reshape(value, permute(shapeOf(call), permOf({ groups: groups[1] }, order))),
        )
      );
    }
    default:
      return undefined;
  }
}

function regionJoints(node: Node<"if" | "while" | "scan">): Joint[] {
  const regions = regionsOf(node);
  const [carried, sliced] = [node.op === "if" ? 0 : node.attrs.carried, node.op === "scan" ? node.attrs.sliced : 0];
  const [first, firstResult] = [Number(node.op === "scan"), Number(node.op === "while")];
  /** `outer` has an axis for the steps where `stepped`. */
  const joint = (outer: Omit<Port, "groups">[], inner: Omit<Port, "groups">[], stepped: boolean): Joint[] => {
    const { rank, list } = outer[0].value;
    const within = groupsWithout(rank, stepped ? [0] : []);
    const ports = [
      ...outer.map((port) => ({ ...port, groups: groupsWithout(rank) })),
      ...inner.map((port) => ({ ...port, groups: within })),
    ];
    return list ? [] : [{ ports, pinned: stepped }];
  };
  const operand = (i: number) => ({ value: node.inputs[1 + i], reader: { owner: node, slot: 1 + i } });
  const parameters = (i: number) => regions.map(({ inputs }) => ({ value: inputs[first + i] }));
  const results = (i: number) =>
    regions.map((owner) => ({ value: owner.outputs[firstResult + i], reader: { owner, slot: firstResult + i } }));
  return [
    ...indices(carried).flatMap((i) =>
      joint([operand(i), { value: node.outputs[i] }], [...parameters(i), ...results(i)], false),
    ),
    ...indices(node.inputs.length - 1)
      .slice(carried)
      .flatMap((i) => joint([operand(i)], parameters(i), i < carried + sliced)),
    ...indices(node.outputs.length)
      .slice(carried)
      .flatMap((i) => joint([{ value: node.outputs[i] }], results(i), node.op !== "if")),
  ];
}

export function jointsOf(node: Node): Joint[] {
  if (node.op === "if" || node.op === "while" || node.op === "scan") return regionJoints(node);
  const joint = node.outputs[0].list ? undefined : opJoint(node);
  return joint ? [joint] : [];
}

/** The order of a joint's groups that gives one of its ports this perm, if there is one. */
export function orderFor(joint: Joint, port: Port, perm: readonly number[]): number[] | undefined {
  const all = indices(port.groups.length);
  const absent = all.filter((group) => port.groups[group].length === 0);
  const position = invert(perm);
  const order = withoutAxes(all, absent).sort((p, q) => position[port.groups[p][0]] - position[port.groups[q][0]]);
  for (const group of absent) order.splice(group, 0, group);
  return permOf(port, order).every((axis, i) => axis === perm[i]) && !(joint.pinned && order[0] !== 0)
    ? order
    : undefined;
}
