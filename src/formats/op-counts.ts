export interface OpCount {
  name: string;
  count: number;
}

/** How often each name occurs, the most frequent first. */
export function countOps(names: Iterable<string>): OpCount[] {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  const ops = Array.from(counts, ([name, count]) => ({ name, count }));
  return ops.sort((a, b) => b.count - a.count || (a.name < b.name ? -1 : 1));
}

export const totalCount = (ops: readonly OpCount[]): number => ops.reduce((sum, { count }) => sum + count, 0);
