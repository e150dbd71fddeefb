/**
 * For runtimes that fail on a WHILE that runs no iteration, an IF makes the first test.
 *
 *   while(c, x)   →   if(c, while(true, x), x)
 */
import { allNodes, type Call, isControl, type Node, type Value } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import { axisMapOf } from "../../ops/axes/queries.js";
import type { Builder } from "../../ops/builder/builder.js";
import { whileOperands } from "../../ops/control.js";
import type { Lowering } from "../capabilities.js";
import { canFail } from "../loops/failures.js";
import { type Rule, rulePass } from "../rewrite.js";

const mayIdle = (call: Call): call is Call<"while"> => call.op === "while" && !call.inputs[0].constant;

function inBranch(b: Builder, call: Call<"while">, rule?: Rule): readonly Value[] {
  const { condition, initial } = whileOperands(call.inputs, call.attrs);
  return b.if(
    condition,
    () => b.copy({ ...call, inputs: call.inputs.with(0, b.scalar(true, "bool")) }, rule),
    () => initial,
  );
}

/** After any such loop, `onert` fails the next call. */
export const guardLoop: Lowering = (b, call) => (mayIdle(call) ? inBranch(b, call) : undefined);

/** A bad index fails only once the op runs. */
function mayNotSuitSizes(node: Node): boolean {
  if (isControl(node) || node.op === "update_slice" || axisMapOf(node)?.roles.includes("picked")) return false;
  return [...node.inputs, ...node.outputs].some(({ shape }) => !isStatic(shape)) && canFail(node);
}

const mayNotPrepare = (call: Call): call is Call<"while"> =>
  mayIdle(call) && allNodes(call.attrs.body).some(mayNotSuitSizes);

const guardUnsuited: Rule = (b, call) => (mayNotPrepare(call) ? inBranch(b, call, guardUnsuited) : undefined);

/** LiteRT prepares a body at the sizes in hand before the first test, though it may be valid only when it runs. */
export const guardUnsuitedLoops = rulePass("guard unsuited loops", mayNotPrepare, () => guardUnsuited);
