/**
 * Puts a plan into the graph. Ops stay float ops, and an integer kernel is one that stands between two roundings:
 *
 *   relu(conv(x, w, bias))   →   dequantize(quantize(relu(conv(dequantize(quantize(x)), dequantize(W), dequantize(B)))))
 *
 * A loop that carries integers has `quantize` before it and at its body's end, and `dequantize` at the other two ends.
 */
import type { Call, Graph, Node, Value } from "../../graph/graph.js";
import { Builder } from "../../ops/builder/builder.js";
import type { Rule } from "../../ops/builder/regions.js";
import { holdsData } from "../../ops/operands.js";
import { type Calibration, gridFor } from "./calibration.js";
import { fromLevels, type Grid, gridOf, gridOver, rangeOfConstant, roundTo, toLevels } from "./grid.js";
import { roundDynamically, withRoundedWeights } from "./layers.js";
import type { Kernel, Network } from "./network.js";
import type { Plan } from "./plan.js";
import type { Precision, Width } from "./scheme.js";

const isWidth = (precision: Precision | undefined): precision is Width => precision === "int8" || precision === "int16";
const widthOf = ({ dtype }: Grid): Width => (dtype === "int16" ? "int16" : "int8");

export interface Simulation {
  /** May change a kernel's result, before any activation and rounding. */
  afterKernel?(node: Node, y: Value): Value;
}

export class Application {
  readonly #byNode = new Map<Node | undefined, Kernel>();
  /** The ports and carried values. */
  readonly #byValue = new Map<Value, Kernel>();
  #depth = 0;

  /** In a `simulation`, dynamic kernels are spelled out in floats, so that any runtime shows what they do. */
  constructor(
    private readonly network: Network,
    private readonly calibration: Calibration,
    private readonly plan: Plan,
    private readonly simulation?: Simulation,
  ) {
    for (const kernel of network.kernels) {
      if (kernel.kind === "compute" || kernel.kind === "join") this.#byNode.set(kernel.node, kernel);
      else for (const value of kernel.outputs) this.#byValue.set(value, kernel);
    }
  }

  /** Gives the graph's results. */
  inline(b: Builder, inputs: readonly Value[]): Value[] {
    const { graph } = this.network;
    const atPort = (old: Value, x: Value) => {
      const grid = this.#endGrid(old);
      return grid ? roundTo(b, x, grid) : x;
    };
    const rounded = inputs.map((x, i) => atPort(graph.inputs[i], x));
    return b.inline(graph, rounded, this.#rule).map((y, i) => atPort(graph.outputs[i], y));
  }

  readonly #rule: Rule = (b, call, node) => {
    if (call.op === "while" && node.op === "while") return this.#loop(b, call, node);
    if (this.network.followers.has(node)) return this.#follower(b, call, node);
    const host = this.network.fused.get(node);
    if (host) return this.#results(b, host, b.emit(call));
    const kernel = this.#byNode.get(node);
    if (!kernel) return undefined;
    const results = this.#kernel(b, call, node, kernel).map((y) => this.simulation?.afterKernel?.(node, y) ?? y);
    const hasActivation = kernel.outputs.some(({ producer }) => producer !== node);
    return hasActivation ? results : this.#results(b, kernel, results);
  };

  #widthOf(kernel: Kernel | undefined): Width | undefined {
    const precision = kernel && this.plan.precisions.get(kernel);
    return isWidth(precision) ? precision : undefined;
  }

  #grid(value: Value, width: Width): Grid {
    return gridFor(this.network, this.calibration, this.network.siteOf(value), width);
  }

  #endGrid(value: Value): Grid | undefined {
    const width = this.#widthOf(this.#byValue.get(value));
    return width && this.#grid(value, width);
  }

  /** A result that only goes into a join is given on the join's grid, and so is rounded once. */
  #resultGrid(kernel: Kernel, y: Value, width: Width): Grid {
    const fixed = kernel.node && this.network.scheme.fixedGrid?.(kernel.node, width);
    const join = this.#byNode.get(this.network.uses.only(y));
    const isJoined = join?.kind === "join" && join.outputs.length === 1 && this.#widthOf(join) === width;
    return fixed ?? this.#grid(isJoined ? join.outputs[0] : y, width);
  }

  #results(b: Builder, kernel: Kernel, results: readonly Value[]): readonly Value[] {
    const width = this.#widthOf(kernel);
    const [first] = kernel.outputs;
    if (!width || !first) return results;
    return results.map((y) => (y.dtype === "float32" ? roundTo(b, y, this.#resultGrid(kernel, first, width)) : y));
  }

  #operand(b: Builder, x: Value, old: Value, kernel: Kernel, width: Width): Value {
    const { levels, isSymmetric } = this.network.scheme;
    if (x.dtype !== "float32") return x;
    const [y] = kernel.outputs;
    if (kernel.kind === "join" && y) return x.constant ? x : roundTo(b, x, this.#resultGrid(kernel, y, width));
    if (x.constant) {
      const range = rangeOfConstant(x.constant);
      return roundTo(b, x, width === "int8" ? gridOver(range, levels, isSymmetric) : gridOver(range, width));
    }
    const held = gridOf(x);
    return held && widthOf(held) === width ? x : roundTo(b, x, this.#grid(old, width));
  }

  #kernel(b: Builder, call: Call, node: Node, kernel: Kernel): readonly Value[] {
    const width = this.#widthOf(kernel);
    const all = this.network.weights.get(node) ?? [];
    const weights = new Map([...all].filter(([, each]) => !this.plan.floatWeights.has(each)));
    const isOperand = (slot: number) => (weights.size > 0 ? slot === 0 : holdsData(call, slot));
    const inputs = call.inputs.map((x, slot) =>
      width && isOperand(slot) ? this.#operand(b, x, node.inputs[slot], kernel, width) : x,
    );
    const span = this.plan.precisions.get(kernel) === "dynamic" ? this.network.scheme.dynamicSpan?.(node) : undefined;
    if (span && this.simulation) inputs[0] = roundDynamically(b, inputs[0], span);
    return withRoundedWeights(b, { ...call, inputs } as Call, node, this.calibration, {
      weights,
      dynamic: !!span && !this.simulation,
      input: width === "int8" ? gridOf(inputs[0]) : undefined,
    });
  }

  #follower(b: Builder, call: Call, node: Node): readonly Value[] | undefined {
    const grid = gridOf(call.inputs[0]);
    if (!grid || !this.network.scheme.hasKernel(node, widthOf(grid))) return undefined;
    return b.emit(call).map((y) => roundTo(b, y, grid));
  }

  #loop(b: Builder, call: Call<"while">, { attrs: { body, carried } }: Node<"while">): readonly Value[] {
    const [condition, ...operands] = call.inputs;
    const grids = body.inputs.map((parameter, i) => {
      const grid = this.#endGrid(parameter);
      // What the loop only reads stays on the grid that it has.
      const held = i >= carried ? gridOf(operands[i]) : undefined;
      return grid && held?.dtype === grid.dtype ? held : grid;
    });
    const stored = (x: Value, i: number) => (grids[i] ? toLevels(b, x, grids[i]) : x);
    // The floats of a body are its own, and not those of the graph around it, which the loop would have to carry too.
    const restored = (x: Value, i: number) => (grids[i] ? fromLevels(b, x, grids[i], this.#depth) : x);
    const results = b.rebuild({ ...call, inputs: [condition, ...operands.map(stored)] }, (region, parameters) => {
      this.#depth++;
      const [again, ...rest] = b.inline(region, parameters.map(restored), this.#rule);
      this.#depth--;
      return [again, ...rest.map((y, i) => (i < carried ? stored(y, i) : y))];
    });
    return results.map((y, i) => (i < carried ? restored(y, i) : y));
  }
}

export function applyPlan(network: Network, calibration: Calibration, plan: Plan, simulation?: Simulation): Graph {
  const b = new Builder({ after: network.graph });
  const inputs = network.graph.inputs.map((input) => b.input(input, input.name));
  return b.finish(new Application(network, calibration, plan, simulation).inline(b, inputs));
}
