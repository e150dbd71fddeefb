/** Gives a profile integer kernels. */
import type { Node } from "../../../../graph/graph.js";
import { Builder } from "../../../../ops/builder/builder.js";
import { pairFakeRoundings } from "../../../../passes/quantization/fake.js";
import type { IntegerScheme, Width } from "../../../../passes/quantization/scheme.js";
import { closePairs, restoreBiases, unifyLevels } from "../../../../passes/quantization/sources.js";
import type { Operator } from "../../operators/graph.js";
import type { Builtin } from "../../schema/builtins.js";
import { dropUnread } from "../passes/drop-unread.js";
import type { Profile } from "../profile.js";
import { selectSubgraphs } from "../selector.js";
import type { OpTable } from "../table.js";
import { dropRelabels } from "./drop-relabels.js";
import { foldIntegerKernels } from "./fold.js";
import { fixedGrid, floatOperands, hasKernel, type IntegerKernels } from "./kernels.js";
import { spellLoneRoundings, withScalings } from "./scalings.js";

export type IntegerTraits = Omit<IntegerScheme, "hasKernel" | "fixedGrid" | "sharesScale"> & {
  /** Kernels that are slower than floats. Only a source that is quantised already gets them. */
  readonly slow?: readonly Builtin[];
};

/** The operators on floats that a node is selected as. */
function operatorsFor(node: Node, ops: OpTable): Operator[] {
  if (!ops[node.op]) return [];
  const b = new Builder({ verbatim: true });
  const inputs = node.inputs.map((x) => (x.constant ? b.constant(x.constant) : b.input(x)));
  const [{ operators }] = selectSubgraphs(b.finish(b.emit({ ...node, inputs })), ops);
  return operators.filter((operator) => floatOperands(operator).length > 0);
}

function schemeOf(ops: OpTable, kernels: IntegerKernels, traits: IntegerTraits): IntegerScheme {
  const selected = new WeakMap<Node, Operator[]>();
  const operatorsOf = (node: Node) => {
    const operators = selected.get(node) ?? operatorsFor(node, ops);
    selected.set(node, operators);
    return operators;
  };
  const dtypeOf = (width: Width) => (width === "int8" ? traits.levels : width);
  return {
    ...traits,
    hasKernel(node, width) {
      const isFast = (operator: Operator) =>
        hasKernel(kernels, operator, { dtype: dtypeOf(width) }) && !traits.slow?.includes(operator.name);
      return operatorsOf(node).length > 0 && operatorsOf(node).every(isFast);
    },
    fixedGrid(node, width) {
      const isBounded = node.op === "sigmoid" || node.op === "tanh" || node.op === "softmax";
      return isBounded ? fixedGrid(operatorsOf(node)[0], dtypeOf(width)) : undefined;
    },
    sharesScale: (node) => operatorsOf(node).some(({ name }) => kernels.sharingScale?.includes(name)),
  };
}

export function withIntegers(profile: Profile, kernels: IntegerKernels, traits: IntegerTraits): Profile {
  const ops = withScalings(profile.ops, kernels);
  const sourcePasses = [closePairs, unifyLevels({ hasUnsigned: kernels.uint8.length > 0 })];
  return {
    ...profile,
    ops,
    integers: schemeOf(ops, kernels, traits),
    beforeSimplifying: [pairFakeRoundings, restoreBiases],
    beforeLowering: [
      ...sourcePasses,
      ...(traits.onlyIntegers ? [] : [spellLoneRoundings(profile.ops)]),
      ...(profile.beforeLowering ?? []),
    ],
    passes: [dropRelabels, foldIntegerKernels(kernels), dropUnread, ...profile.passes],
  };
}
