/**
 * For a target that has `linear`: a product with a matrix of weights, and the constant vector that is added to it.
 *
 *   matmul(x, w) + bias  →  linear(x, w, bias)
 */
import { producedBy, Uses } from "../graph/graph.js";
import { sameShape } from "../graph/shape.js";
import type { Capabilities, Pass } from "./capabilities.js";
import { isLegal } from "./lower.js";
import { rulePass } from "./rewrite.js";

export const formLinear = (capabilities: Capabilities): Pass =>
  rulePass(
    "form linear",
    ({ op }) => op === "matmul" && !!capabilities.ops.linear,
    (graph) => {
      const uses = new Uses(graph);
      return (b, call, node, mapped) => {
        if (call.op !== "add") return undefined;
        const side = node.inputs[0].constant ? 1 : 0;
        const [product, bias] = [producedBy(node.inputs[side], "matmul"), node.inputs[1 - side]];
        if (!product || product.attrs.transposeA || product.inputs[1].rank !== 2 || !uses.only(product.outputs[0]))
          return undefined;
        if (!bias.constant || !sameShape(bias.shape, product.outputs[0].shape.slice(-1))) return undefined;
        const inputs = [...product.inputs, bias];
        const attrs = { transposeB: product.attrs.transposeB };
        b.origin = product.name;
        return isLegal({ ...node, op: "linear", inputs, attrs }, capabilities)
          ? b.op("linear", inputs.map(mapped), attrs)
          : undefined;
      };
    },
  );
