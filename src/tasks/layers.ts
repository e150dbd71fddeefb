/** Scopes that TensorFlow puts around a function's nodes, which say nothing about the model. */
const wrapper = /^(Func|(Stateful)?PartitionedCall(_\d+)?|)$/;

/** The share of the scoped nodes that a scope has to hold to count as the model itself, and not as one of its layers. */
const wholeModel = 0.9;

/**
 * Finds the layer of each node from its name, such as `lstm` for `model/lstm/while/MatMul`: the first scope below
 * those that nearly all nodes share.
 */
export function layerNamer(names: readonly string[]): (name: string) => string {
  const segmentsOf = (name: string) => name.split("/").filter((segment) => !wrapper.test(segment));
  const shared: string[] = [];
  let paths = [...new Set(names)].map(segmentsOf).filter((path) => path.length > 1);
  while (paths.length > 0) {
    const counts = new Map<string, number>();
    for (const [scope, ...rest] of paths) if (rest.length > 1) counts.set(scope, (counts.get(scope) ?? 0) + 1);
    const scope = [...counts].find(([, count]) => count >= wholeModel * paths.length)?.[0];
    if (scope === undefined) break;
    shared.push(scope);
    paths = paths.filter((path) => path[0] === scope).map((path) => path.slice(1));
  }
  return (name) => {
    const path = segmentsOf(name);
    const depth = [...shared, undefined].findIndex(
      (scope, index) => scope !== path[index] || index === path.length - 1,
    );
    return path[depth] ?? "(unnamed)";
  };
}
