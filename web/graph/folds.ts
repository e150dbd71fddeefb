// Arranges a diagram's boxes as a tree, with few enough items on each level to lay out at once and to read.
import { layerNamer } from "../../src/tasks/layers.js";
import type { Box, Diagram } from "./diagram.js";

const MOST_ITEMS = 60;
const MOST_PORTS = 8;
const RUNS = 16;

/** A box, a fold of several, or a region. A loop or branch is a box whose children are its regions. */
export class Item {
  parent?: Item;

  constructor(
    readonly kind: Box["kind"] | "fold" | "region",
    readonly title: string,
    readonly children: readonly Item[],
    readonly box?: Box,
  ) {
    for (const child of children) child.parent = this;
  }

  /** The nearest first. */
  get ancestors(): Item[] {
    return this.parent ? [this.parent, ...this.parent.ancestors] : [];
  }

  get descendants(): Item[] {
    return this.children.flatMap((child) => [child, ...child.descendants]);
  }

  /** The boxes of a fold or region, without those inside its loops. */
  get boxes(): Box[] {
    return this.box ? [this.box] : this.children.flatMap((child) => child.boxes);
  }
}

export interface Tree {
  readonly diagram: Diagram;
  readonly root: Item;
  /** The item of each box, by the box's position. */
  readonly items: readonly Item[];
}

const fold = (title: string, children: readonly Item[]) =>
  children.length === 1 ? children[0] : new Item("fold", title, children);

/** Folds neighbours in the order of execution. */
function inRuns(items: readonly Item[], noun: string, first = 0): Item[] {
  if (items.length <= MOST_ITEMS) return [...items];
  const length = Math.max(Math.ceil(items.length / RUNS), MOST_ITEMS / 3);
  return Array.from({ length: Math.ceil(items.length / length) }, (_, i) => {
    const run = items.slice(i * length, (i + 1) * length);
    const start = first + i * length;
    return fold(`${noun} ${start + 1}–${start + run.length}`, inRuns(run, noun, start));
  });
}

function byLayers(nodes: readonly Item[]): Item[] {
  if (nodes.length <= MOST_ITEMS) return [...nodes];
  const nameOf = (item: Item) => item.box?.name ?? "";
  const layerOf = layerNamer(nodes.map(nameOf));
  const layers = new Map<string, Item[]>();
  let layer = "";
  for (const item of nodes) {
    // A node without a name stays with the one before it.
    if (nameOf(item)) layer = layerOf(nameOf(item));
    if (!layers.has(layer)) layers.set(layer, []);
    layers.get(layer)?.push(item);
  }
  if (layers.size === 1 || layers.size === nodes.length) return inRuns(nodes, "nodes");
  const folds = Array.from(layers, ([title, members]) => fold(title || "unnamed", byLayers(members)));
  return inRuns(folds, "layers");
}

export function treeOf(diagram: Diagram): Tree {
  const items: Item[] = [];

  function itemOf(position: number): Item {
    const box = diagram.boxes[position];
    const regions = box.regions.map(({ title, members }) => region(title, members));
    items[position] = new Item(box.kind, box.title, regions, box);
    return items[position];
  }

  function region(title: string, members: readonly number[]): Item {
    const all = members.map(itemOf);
    const ofKind = (wanted: Box["kind"]) => all.filter(({ kind }) => kind === wanted);
    const ports = (kind: "input" | "output") => {
      const group = ofKind(kind);
      return group.length > MOST_PORTS ? [fold(`${kind}s`, inRuns(group, `${kind}s`))] : group;
    };
    return new Item("region", title, [...ports("input"), ...byLayers(ofKind("node")), ...ports("output")]);
  }

  return { diagram, root: region("", diagram.main), items };
}
