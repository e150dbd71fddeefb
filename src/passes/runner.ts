import { TensorferryError, TypeMismatch } from "../graph/errors.js";
import type { Graph, Model } from "../graph/graph.js";
import { checkGraph } from "../ops/checker.js";
import type { Pass } from "./capabilities.js";

interface PassOver<G> {
  readonly name: string;
  run(graph: G): G;
}

export interface RunOptions {
  /** Called after each pass. */
  readonly onPass?: (name: string, graph: Graph) => void;
}

/** Runs the passes in order, and checks each graph that one of them makes. A failure names the pass. */
export function runPasses(model: Model, passes: readonly Pass[], { onPass }: RunOptions = {}): Model {
  let { graph } = model;
  let maker: Pass | undefined;
  for (const pass of passes) {
    const before = graph;
    const isDone = pass.idempotent && pass === maker;
    if (!isDone) graph = runPass(pass, graph, checkResult);
    if (graph !== before) maker = pass;
    onPass?.(pass.name, graph);
  }
  return { ...model, graph };
}

/** Runs one pass over any kind of graph, and has `check` look at a new one. A failure names the pass. */
export function runPass<G>(pass: PassOver<G>, graph: G, check: (after: G, before: G) => void): G {
  const next = run(pass, graph);
  try {
    if (next !== graph) check(next, graph);
  } catch (error) {
    throw bug(pass, "left a broken graph", error);
  }
  return next;
}

function run<G>(pass: PassOver<G>, graph: G): G {
  try {
    return pass.run(graph);
  } catch (error) {
    // A pass can learn sizes that show the model to be inconsistent.
    if (error instanceof TypeMismatch) throw new TypeMismatch(`${error.message} (found by the pass "${pass.name}")`);
    if (error instanceof TensorferryError) throw error;
    throw bug(pass, "failed", error);
  }
}

function checkResult(after: Graph, before: Graph): void {
  checkGraph(after);
  checkInterface(before, after);
}

function checkInterface(before: Graph, after: Graph): void {
  for (const side of ["inputs", "outputs"] as const) {
    const [was, is] = [before, after].map((graph) => graph[side].map(({ dtype, rank }) => `${dtype} of rank ${rank}`));
    if (was.join() !== is.join()) throw new Error(`Its ${side} were (${was.join(", ")}), and are (${is.join(", ")})`);
  }
}

function bug({ name }: Pick<Pass, "name">, what: string, cause: unknown): Error {
  return new Error(`The pass "${name}" ${what}: ${cause instanceof Error ? cause.message : cause}`, { cause });
}
