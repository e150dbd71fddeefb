/**
 * Where a hash has to be written out in arithmetic, it takes over a hundred nodes. Hashes that do not depend on each
 * other share one copy of those, whatever their shapes:
 *
 *   hash_bucket(m, x), hash_bucket(n, y)  →  h = fingerprint(concat(flat x, flat y));  h[:|x|] mod m,  h[|x|:] mod n
 */
import type { Node, Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { bucketOf } from "../../ops/features/hashes.js";
import { decimalTexts, farmHashOf, stringTexts } from "../../ops/features/text-hashes.js";
import type { Pass } from "../capabilities.js";
import { rewrite } from "../rewrite.js";

function fingerprints(b: Builder, features: readonly Value[]): Value[] {
  const strings = features[0].dtype === "string";
  const all = b.concat(
    features.map((x) => b.reshape(strings ? x : b.cast(x, "int64"), [-1])),
    0,
  );
  const hashes = farmHashOf(b, (strings ? stringTexts : decimalTexts)(b, all));
  let end = b.vector([0]);
  return features.map((x) => {
    const start = end;
    end = b.add(start, b.dims([b.count(x.shape)]));
    return b.reshape(b.op("slice", [hashes, start, end], { axes: [0], steps: [1] }), x.shape);
  });
}

export function shareHashes(kind: "integers" | "strings"): Pass {
  const isHash = ({ op, inputs }: Node) =>
    op === "hash_bucket" && (inputs[1].dtype === "string") === (kind === "strings");
  return {
    name: `share hashes of ${kind}`,
    run(graph) {
      if (graph.nodes.filter(isHash).length < 2) return graph;
      // Whatever needs no hash moves to the front, so that every operand is ready at the first one.
      const hashed = new Set<Value>();
      const late = new Set<Node>();
      const shared: Node[] = [];
      for (const node of graph.nodes) {
        if (node.inputs.some((input) => hashed.has(input))) late.add(node);
        else if (isHash(node)) shared.push(node);
        else continue;
        for (const output of node.outputs) hashed.add(output);
      }
      const places = new Map(shared.map((node, i) => [node, i]));
      let hashes: Value[] | undefined;
      const ordered = graph.staged((node) => {
        if (late.has(node)) return 2;
        return places.has(node) ? 1 : 0;
      });
      return rewrite(ordered, (b, call, node, mapped) => {
        const place = places.get(node);
        if (place === undefined) return undefined;
        hashes ??= fingerprints(
          b,
          shared.map(({ inputs }) => mapped(inputs[1])),
        );
        return bucketOf(b, hashes[place], call.inputs[0]);
      });
    },
  };
}
