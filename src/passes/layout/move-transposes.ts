/**
 * Pushes transposes through the graph, loops included, wherever that lowers their cost, until they cancel or land in
 * constants.
 *
 *   transpose(relu(transpose(x, p) + c), p⁻¹)  →  relu(x + transpose(c, p⁻¹))
 *
 * From each transpose, a new order of the axes floods the joints around it. The flood is kept if the transposes that
 * it needs at its edges move fewer elements than those that it cancels. Every op is rebuilt between exact transposes,
 * so a poor choice costs time, but never changes a result.
 */
import { allNodes, type Graph, isControl, type Node, producedBy, regionsOf, type Value } from "../../graph/graph.js";
import { indices, invert, isIdentity, permute } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { asArray } from "../../ops/definition.js";
import type { Pass } from "../capabilities.js";
import { type Rule, rewrite } from "../rewrite.js";
import { type Joint, jointsOf, orderFor, type Port, permOf } from "./joints.js";

type Perm = readonly number[];
type Orders = Map<Joint, Perm>;
type Place = { readonly joint: Joint; readonly port: Port };

/** What a dynamic size, and the iterations of a loop, are taken to be when costs are compared. */
const TYPICAL_SIZE = 16;
const TYPICAL_ITERATIONS = 64;

/** A use of a value, or of a transpose of it. Without a place, it needs the axes as they are. */
interface Demand {
  readonly through?: Perm;
  readonly place?: Place;
}

const append = <K, V>(map: Map<K, V[]>, key: K, item: V) => map.get(key)?.push(item) ?? map.set(key, [item]);
const rootOf = (value: Value) => producedBy(value, "transpose")?.inputs[0] ?? value;

class Planner {
  readonly orders: Orders = new Map();
  readonly joints = new Map<Node, Joint[]>();
  readonly #places = new Map<Value, Place[]>();
  readonly #demands = new Map<Value, Demand[]>();
  readonly #weights = new Map<Value, number>();
  readonly #tried = new Map<Joint, string[]>();
  /** The place of each slot of a node or a region that a joint reads. */
  readonly slots = new Map<object, Place[]>();

  constructor(graph: Graph) {
    const nodes = allNodes(graph);
    for (const node of nodes) this.joints.set(node, jointsOf(node));
    for (const joint of [...this.joints.values()].flat()) {
      for (const port of joint.ports) {
        if (!port.value.constant) append(this.#places, port.value, { joint, port });
        if (port.reader) append(this.slots, port.reader.owner, { joint, port });
      }
    }
    this.#survey(graph, 1);
    for (const node of nodes) {
      if (node.op !== "transpose") continue;
      this.#attempt(node.outputs[0], invert(node.attrs.perm));
      this.#attempt(node.inputs[0], node.attrs.perm);
    }
  }

  #survey(graph: Graph, weight: number): void {
    const demand = (owner: object, values: readonly Value[]) => {
      const places = new Map(this.slots.get(owner)?.map((place) => [place.port.reader?.slot, place]));
      for (const [slot, value] of values.entries()) {
        append(this.#demands, rootOf(value), {
          through: producedBy(value, "transpose")?.attrs.perm,
          place: places.get(slot),
        });
      }
    };
    for (const value of graph.inputs) this.#weights.set(value, weight);
    for (const node of graph.nodes) {
      if (node.op !== "transpose" && node.op !== "shape") demand(node, node.inputs);
      for (const value of node.outputs) this.#weights.set(value, weight);
      for (const region of regionsOf(node))
        this.#survey(region, node.op === "if" ? weight : weight * TYPICAL_ITERATIONS);
    }
    demand(graph, graph.outputs);
  }

  /** The perm of the value at a place, under the orders that are settled and those on trial. */
  permAt(place: Place | undefined, rank: number, trial?: Orders): Perm {
    const order = place && (trial?.get(place.joint) ?? this.orders.get(place.joint));
    return order ? permOf(place.port, order) : indices(rank);
  }

  producerOf(value: Value): Place | undefined {
    return this.#places.get(value)?.find(({ port }) => !port.reader);
  }

  /** The elements that transposes of this value move. Moving axes of size 1 is only a reshape. */
  #cost(value: Value, trial?: Orders): number {
    if (value.constant) return 0;
    const real = (perm: Perm) => perm.filter((axis) => value.shape[axis] !== 1).join();
    const wanted = (this.#demands.get(value) ?? []).map(({ through, place }) => {
      const perm = this.permAt(place, value.rank, trial);
      return through ? permute(through, perm) : perm;
    });
    const given = this.permAt(this.producerOf(value), value.rank, trial);
    const distinct = (key: (perm: Perm) => string) => new Set([given, ...wanted].map(key)).size - 1;
    const size = value.shape.reduce((count: number, n) => count * (typeof n === "number" ? n : TYPICAL_SIZE), 1);
    return (this.#weights.get(value) ?? 1) * (distinct(real) * size + distinct(String));
  }

  #attempt(seed: Value, perm: Perm): void {
    const trial: Orders = new Map();
    const queue: [Value, Perm][] = [[seed, perm]];
    const reached = new Set([seed]);
    for (const [value, wanted] of queue) {
      for (const { joint, port } of this.#places.get(value) ?? []) {
        const order = trial.has(joint) ? undefined : orderFor(joint, port, wanted);
        if (!order || this.#tried.get(joint)?.includes(`${order}`)) continue;
        trial.set(joint, order);
        append(this.#tried, joint, `${order}`);
        for (const other of joint.ports) {
          const next = permOf(other, order);
          if (!reached.has(other.value) && !isIdentity(next)) queue.push([other.value, next]);
          reached.add(other.value);
        }
      }
    }
    const roots = [...new Set([...reached].map(rootOf))];
    const gain = roots.reduce((sum, value) => sum + this.#cost(value) - this.#cost(value, trial), 0);
    if (gain > 0) for (const [joint, order] of trial) this.orders.set(joint, order);
  }
}

function ruleFor(planner: Planner): Rule {
  const toOrder = (b: Builder, owner: object, values: readonly Value[]) => {
    const moved = [...values];
    for (const place of planner.slots.get(owner) ?? []) {
      const slot = place.port.reader?.slot ?? 0;
      const perm = planner.permAt(place, values[slot].rank);
      if (!isIdentity(perm)) moved[slot] = b.transpose(values[slot], perm);
    }
    return moved;
  };
  const permOfProduced = (old: Value) => planner.permAt(planner.producerOf(old), old.rank);
  const restore = (b: Builder, value: Value, old: Value) =>
    value.list ? value : b.transpose(value, invert(permOfProduced(old)));

  /** Copies a region, with transposes just inside its edges. */
  const copyRegion = (b: Builder, region: Graph, parameters: readonly Value[]) => {
    const inputs = parameters.map((value, i) => restore(b, value, region.inputs[i]));
    return toOrder(b, region, b.inline(region, inputs, rule));
  };

  const rule: Rule = (b, call, node) => {
    const joint = planner.joints.get(node)?.find((candidate) => planner.orders.has(candidate));
    if (!joint) return undefined;
    const inputs = toOrder(b, node, call.inputs);
    const results = isControl(call)
      ? b.rebuild({ ...call, inputs }, (region, parameters) => copyRegion(b, region, parameters))
      : asArray(joint.build?.(b, inputs, planner.orders.get(joint) ?? [], call.inputs) ?? []);
    return results.map((value, i) => restore(b, value, node.outputs[i]));
  };
  return rule;
}

/** A move can bring two transposes together that the next round cancels. */
const MAX_ROUNDS = 3;

export const moveTransposes: Pass = {
  name: "move transposes",
  run(source) {
    let graph = source;
    for (let round = 0; round < MAX_ROUNDS && allNodes(graph).some(({ op }) => op === "transpose"); round++) {
      const planner = new Planner(graph);
      if (planner.orders.size === 0) break;
      graph = rewrite(graph, ruleFor(planner));
    }
    return graph;
  },
};
