/** The cheapest way to part a network's vertices into a source's side and a sink's, by Dinic's algorithm. */

export const SOURCE = 0;
export const SINK = 1;

export class FlowNetwork {
  /** Each vertex's edges. Edge `e ^ 1` is `e` backwards. */
  readonly #edges: number[][] = [[], []];
  readonly #heads: number[] = [];
  readonly #room: number[] = [];

  addVertex(): number {
    return this.#edges.push([]) - 1;
  }

  /** It costs `cost` to have `from` on the source's side and `to` on the sink's. */
  connect(from: number, to: number, cost: number): void {
    this.#edges[from].push(this.#heads.length);
    this.#edges[to].push(this.#heads.length + 1);
    this.#heads.push(to, from);
    this.#room.push(cost, 0);
  }

  /** Tells whether a vertex is on the source's side. Of equally cheap cuts, it takes the one with the fewest there. */
  cut(): (vertex: number) => boolean {
    for (;;) {
      const distances = this.#distances();
      if (distances[SINK] < 0) return (vertex) => distances[vertex] >= 0;
      this.#fillShortestPaths(distances);
    }
  }

  /** From the source, along edges that have room. -1 is out of reach. */
  #distances(): Int32Array {
    const distances = new Int32Array(this.#edges.length).fill(-1);
    distances[SOURCE] = 0;
    const queue = [SOURCE];
    for (const vertex of queue) {
      for (const edge of this.#edges[vertex]) {
        const next = this.#heads[edge];
        if (this.#room[edge] <= 0 || distances[next] >= 0) continue;
        distances[next] = distances[vertex] + 1;
        queue.push(next);
      }
    }
    return distances;
  }

  #fillShortestPaths(distances: Int32Array): void {
    const tried = new Int32Array(this.#edges.length);
    const path: number[] = [];
    for (;;) {
      const vertex = path.length > 0 ? this.#heads[path[path.length - 1]] : SOURCE;
      if (vertex === SINK) {
        this.#push(path.splice(0));
        continue;
      }
      const edge = this.#edges[vertex].at(tried[vertex]);
      if (edge === undefined) {
        // A dead end.
        if (path.pop() === undefined) return;
        distances[vertex] = -1;
      } else if (this.#room[edge] > 0 && distances[this.#heads[edge]] === distances[vertex] + 1) path.push(edge);
      else tried[vertex]++;
    }
  }

  #push(path: readonly number[]): void {
    const flow = path.reduce((least, edge) => Math.min(least, this.#room[edge]), Infinity);
    if (flow === Infinity) throw new Error("Every cut costs infinitely much");
    for (const edge of path) {
      this.#room[edge] -= flow;
      this.#room[edge ^ 1] += flow;
    }
  }
}
