// What is in sight when some folds are open: the shapes, the frames around them, and every arrow between them.
import type { Operand } from "./diagram.js";
import type { Item, Tree } from "./folds.js";

/** A node of more operands gets one arrow from each shape, however many of them it stands for. */
const MOST_SEPARATE_ARROWS = 8;

export interface Shape {
  readonly item: Item;
  readonly frame?: Item;
  /** It stands below the regions of an open loop, and the loop's results leave from it. */
  readonly isEnd?: boolean;
}

export interface Arrow {
  readonly from: Shape;
  readonly to: Shape;
  /** Those that it carries. An arrow between a loop and its regions has none. */
  readonly operands: Operand[];
}

export interface Scene {
  readonly shapes: readonly Shape[];
  /** The items that are open, each before those inside it. */
  readonly frames: readonly Item[];
  readonly arrows: readonly Arrow[];
}

export function sceneOf({ root, items }: Tree, open: ReadonlySet<Item>): Scene {
  const shapes: Shape[] = [];
  const frames: Item[] = [];
  const arrows: Arrow[] = [];
  /** For each item, the shape at which its operands arrive, and the one from which its results leave. */
  const entries = new Map<Item, Shape>();
  const exits = new Map<Item, Shape>();

  function addShape(item: Item, frame: Item | undefined, isEnd = false): Shape {
    const shape = { item, frame, isEnd };
    shapes.push(shape);
    return shape;
  }

  function addClosed(item: Item, frame: Item | undefined): void {
    const shape = addShape(item, frame);
    for (const each of [item, ...item.descendants]) {
      entries.set(each, shape);
      exits.set(each, shape);
    }
  }

  function addOpenLoop(loop: Item): void {
    const start = addShape(loop, loop);
    for (const region of loop.children) visit(region, loop);
    const end = addShape(loop, loop, true);
    entries.set(loop, start);
    exits.set(loop, end);
    const ports = (kind: Item["kind"]) => {
      const own = loop.descendants.filter(
        (item) => item.kind === kind && item.ancestors.find(({ box }) => box) === loop,
      );
      return new Set(own.flatMap((item) => entries.get(item) ?? []));
    };
    for (const to of ports("input")) arrows.push({ from: start, to, operands: [] });
    for (const from of ports("output")) arrows.push({ from, to: end, operands: [] });
  }

  function visit(item: Item, frame?: Item): void {
    const isOpen = item.kind === "region" || open.has(item);
    if (isOpen) frames.push(item);
    if (!isOpen) addClosed(item, frame);
    else if (item.box) addOpenLoop(item);
    else for (const child of item.children) visit(child, item);
  }

  for (const child of root.children) visit(child);

  const arriving = new Map<Shape, Arrow[]>(shapes.map((shape) => [shape, []]));
  for (const item of items) {
    const to = entries.get(item);
    const operands = item.box?.operands ?? [];
    const isSeparate = to?.item === item && operands.length <= MOST_SEPARATE_ARROWS;
    for (const operand of operands) {
      const from = operand.source === undefined ? undefined : exits.get(items[operand.source]);
      if (!from || !to || from === to) continue;
      const shared = isSeparate ? undefined : arriving.get(to)?.find((arrow) => arrow.from === from);
      if (shared) shared.operands.push(operand);
      else arriving.get(to)?.push({ from, to, operands: [operand] });
    }
  }
  return { shapes, frames, arrows: [...arrows, ...[...arriving.values()].flat()] };
}
