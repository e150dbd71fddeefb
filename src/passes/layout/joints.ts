/** Which values can change the order of their axes together, and how the ops between them are then built. */
import { type ControlOp, isControl, type Node, regionsOf, type Value } from "../../graph/graph.js";
import { indices, invert, withoutAxes } from "../../graph/shape.js";
import { permFor, type Strands, strandsOfResult } from "../../ops/axes/map.js";
import { axisMapOf, blocksOf } from "../../ops/axes/queries.js";
import type { Builder } from "../../ops/builder/builder.js";
import { regionEnds } from "../../ops/control.js";
import type { OneOrMore } from "../../ops/definition.js";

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
  /** The groups that have to stay where they are, as the steps of a loop do. */
  readonly pinned: readonly number[];
  /** For an op: builds it on operands whose groups are in this order. `unmoved` has them as they were. */
  readonly build?: (
    b: Builder,
    inputs: readonly Value[],
    order: readonly number[],
    unmoved: readonly Value[],
  ) => OneOrMore<Value>;
}

export const permOf = ({ groups }: Pick<Port, "groups">, order: readonly number[]): number[] =>
  order.flatMap((group) => groups[group]);

/** One group for each of `count` axes; a value without the `absent` ones numbers the rest from 0. */
function groupsWithout(count: number, absent: readonly number[] = []): Groups {
  let next = 0;
  return indices(count).map((axis) => (absent.includes(axis) ? [] : [next++]));
}

function opJoints(node: Node): Joint[] {
  const map = axisMapOf(node);
  if (!map?.rearranging) return [];
  const { build, trailing = 0 } = map.rearranging;
  const blocks = blocksOf(map);
  const groupsOf = (strands: Strands) => blocks.map((block) => permFor(strands, block));
  const operands = node.inputs.flatMap((value, slot) => {
    const strands = map.operands[slot];
    return strands ? [{ value, groups: groupsOf(strands), reader: { owner: node, slot } }] : [];
  });
  const results = node.outputs.map((value, i) => ({ value, groups: groupsOf(strandsOfResult(map, i)) }));
  return [
    {
      ports: [...operands, ...results],
      pinned: indices(blocks.length).slice(blocks.length - trailing),
      build: (b, inputs, order, unmoved) =>
        build(
          b,
          inputs,
          order.flatMap((group) => blocks[group]),
          unmoved,
        ),
    },
  ];
}

type End = Omit<Port, "groups">;

/** One value's way through a region's edge. Where it is `stepped`, its outer ends have a first axis for the steps. */
function edgeJoints(outer: readonly End[], inner: readonly End[], stepped: boolean): Joint[] {
  const { rank, list } = outer[0].value;
  if (list) return [];
  const steps = stepped ? [0] : [];
  const ports = [
    ...outer.map((end) => ({ ...end, groups: groupsWithout(rank) })),
    ...inner.map((end) => ({ ...end, groups: groupsWithout(rank, steps) })),
  ];
  return [{ ports, pinned: steps }];
}

function regionJoints(node: Node<ControlOp>): Joint[] {
  const regions = regionsOf(node);
  const { carried, sliced, firstParameter, firstResult } = regionEnds(node);
  const operand = (i: number) => ({ value: node.inputs[1 + i], reader: { owner: node, slot: 1 + i } });
  const output = (i: number) => ({ value: node.outputs[i] });
  const parameters = (i: number) => regions.map(({ inputs }) => ({ value: inputs[firstParameter + i] }));
  const results = (i: number) =>
    regions.map((owner) => ({ value: owner.outputs[firstResult + i], reader: { owner, slot: firstResult + i } }));
  const goingIn = indices(node.inputs.length - 1).slice(carried);
  const comingOut = indices(node.outputs.length).slice(carried);
  return [
    ...indices(carried).flatMap((i) => edgeJoints([operand(i), output(i)], [...parameters(i), ...results(i)], false)),
    ...goingIn.flatMap((i) => edgeJoints([operand(i)], parameters(i), i < carried + sliced)),
    ...comingOut.flatMap((i) => edgeJoints([output(i)], results(i), node.op !== "if")),
  ];
}

export const jointsOf = (node: Node): Joint[] => (isControl(node) ? regionJoints(node) : opJoints(node));

/** The order of a joint's groups that gives one of its ports this perm, if there is one. */
export function orderFor(joint: Joint, port: Port, perm: readonly number[]): number[] | undefined {
  const all = indices(port.groups.length);
  const absent = all.filter((group) => port.groups[group].length === 0);
  const position = invert(perm);
  const order = withoutAxes(all, absent).sort((p, q) => position[port.groups[p][0]] - position[port.groups[q][0]]);
  for (const group of absent) order.splice(group, 0, group);
  const givesPerm = permOf(port, order).every((axis, i) => axis === perm[i]);
  return givesPerm && joint.pinned.every((group) => order[group] === group) ? order : undefined;
}
