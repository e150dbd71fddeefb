/** What a model keeps between calls: resource variables, the variable tensors of fused ops, and hash tables. */
import type { DType } from "../../../graph/dtype.js";
import type { Value } from "../../../graph/graph.js";
import type { Tensor } from "../../../graph/tensor.js";

/** A variable or a table. It exists only while the model is read. */
export class Resource {
  /** What the model's initialiser stores in a variable. */
  initial?: Value;
  /** A variable's type, with -1 for a size that changes. */
  type?: { readonly dtype: DType; readonly shape: readonly number[] };
  /** Whether a call reads the value that the variable had before the call. */
  inherited = false;
  entries?: { readonly keys: Tensor; readonly values: Tensor };

  constructor(readonly name: string) {}
}

/** The resources of one model, and which subgraphs are known to assign them, directly or through others. */
export class Resources {
  readonly #byKey = new Map<string, Resource>();
  readonly #assigned = new Map<number, Set<Resource>>();
  /** Grows whenever something is found out that the model has to be read again for. */
  discoveries = 0;

  get(key: string, name: string): Resource {
    const resource = this.#byKey.get(key) ?? new Resource(name);
    this.#byKey.set(key, resource);
    return resource;
  }

  assignedIn(...subgraphs: number[]): Resource[] {
    return [...new Set(subgraphs.flatMap((subgraph) => [...(this.#assigned.get(subgraph) ?? [])]))];
  }

  private isAssigned(resource: Resource, subgraph: number): boolean {
    return this.#assigned.get(subgraph)?.has(resource) ?? false;
  }

  /** Makes dynamic each size of a variable that a call's last value for it does not have. */
  widen(variable: Resource, { shape }: Value): void {
    const { type } = variable;
    if (!type || type.shape.every((size, axis) => size === -1 || size === shape[axis])) return;
    variable.type = { ...type, shape: type.shape.map((size, axis) => (size === shape[axis] ? size : -1)) };
    this.discoveries++;
  }

  recordAssignment(resource: Resource, subgraphs: readonly number[]): void {
    for (const subgraph of subgraphs) {
      if (this.isAssigned(resource, subgraph)) continue;
      this.#assigned.set(subgraph, (this.#assigned.get(subgraph) ?? new Set<Resource>()).add(resource));
      this.discoveries++;
    }
  }
}

/** The value of each variable that this call has assigned so far. */
export type Memory = Map<Resource, Value>;
