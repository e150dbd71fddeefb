// Lays a scene out, and draws it.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import { svg } from "../dom.js";
import { type Operand, shortened } from "./diagram.js";
import type { Item } from "./folds.js";
import { type Label, labelOf } from "./labels.js";
import type { Scene, Shape } from "./scene.js";

/** In pixels. The widths are those of one character. */
const TITLE = { height: 22, width: 7.6 };
const LINE = { height: 14, width: 6.4 };
const PADDING = 8;
const TOGGLE = 20;

export interface Picture {
  readonly element: SVGElement;
  readonly width: number;
  readonly height: number;
  /** What can be selected, in the order of execution. */
  readonly elements: ReadonlyMap<Item, SVGElement>;
  /** The item at or around an element of the picture. */
  itemAt(target: EventTarget | null): Item | undefined;
  /** Marks an item and its arrows. */
  mark(item: Item | undefined): void;
}

/** A curve from the first point to the last, bent by those between. */
function curve(points: readonly Point[]): string {
  const bends = points.slice(1, -1).map(({ x, y }, i, { length }) => {
    const next = points[i + 2];
    return i === length - 1 ? `Q${x},${y} ${next.x},${next.y}` : `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
  });
  return `M${points[0].x},${points[0].y}${bends.join("")}`;
}

/** Where an arrow from or to `near` meets a shape: above or below, as one that met its side could pass behind a neighbour. */
function dock({ x = 0, y = 0, width, height }: NodeLabel, near: Point): Point {
  const reach = width / 2 - PADDING;
  return { x: x + reach * Math.tanh((near.x - x) / width), y: y + (Math.sign(near.y - y) * height) / 2 };
}

const opens = ({ item, isEnd }: Shape) => item.children.length > 0 && !isEnd;

function sizeOf(shape: Shape, { title, lines }: Label) {
  const titleWidth = TITLE.width * title.length + (opens(shape) ? TOGGLE : 0);
  return {
    width: 2 * PADDING + Math.max(titleWidth, ...lines.map(({ text }) => LINE.width * text.length)),
    height: TITLE.height + LINE.height * lines.length + (lines.length > 0 ? PADDING : 0),
  };
}

const cornerOf = ({ x = 0, y = 0, width, height }: NodeLabel) => `translate(${x - width / 2},${y - height / 2})`;

function toggle(x: number, isOpen: boolean): SVGElement {
  return svg(
    "g",
    { class: "toggle", transform: `translate(${x - TOGGLE - 2},0)` },
    svg("title", {}, isOpen ? "Close" : "Open"),
    svg("rect", { y: 2, width: TOGGLE, height: TITLE.height - 4, rx: 4 }),
    svg("text", { x: TOGGLE / 2, y: 15.5 }, isOpen ? "−" : "+"),
  );
}

function drawShape(shape: Shape, { title, lines }: Label, place: NodeLabel): SVGElement {
  const { item, frame } = shape;
  const { width, height } = place;
  const drawLine = ({ kind, text, operands }: Label["lines"][number], i: number) =>
    svg("text", { class: kind, x: PADDING, y: TITLE.height + LINE.height * (i + 1), ...carrying(operands) }, text);
  return svg(
    "g",
    { class: `shape ${item.kind} ${item.box?.family ?? ""}`, transform: cornerOf(place) },
    svg("rect", { class: "body", width, height, rx: 5 }),
    svg("rect", { class: "band", width, height: TITLE.height, rx: 5 }),
    svg("rect", { class: "outline", width, height, rx: 5 }),
    svg("text", { class: "title", x: PADDING, y: 15 }, title),
    ...lines.map(drawLine),
    opens(shape) && toggle(width, frame === item),
  );
}

function drawFrame(item: Item, place: NodeLabel): SVGElement {
  const { width, height } = place;
  const room = Math.floor((width - 2 * PADDING - TOGGLE) / TITLE.width);
  return svg(
    "g",
    { class: `frame ${item.kind}`, transform: cornerOf(place) },
    svg("rect", { class: "outline", width, height, rx: 8 }),
    !item.box && svg("text", { class: "title", x: PADDING, y: 15 }, shortened(item.title, room)),
    item.kind === "fold" && toggle(width, true),
  );
}

const carrying = (operands: readonly Operand[] = []) => ({ "data-operands": operands.length });

function arranged({ shapes, frames, arrows }: Scene, labels: readonly Label[]) {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ compound: true, multigraph: true });
  graph.setGraph({ nodesep: 20, edgesep: 12, ranksep: frames.length > 0 ? 46 : 30, marginx: 16, marginy: 16 });
  const keys = new Map<Shape | Item | undefined, string>();
  const add = (thing: Shape | Item, frame: Item | undefined, size: NodeLabel) => {
    const key = `n${keys.size}`;
    keys.set(thing, key);
    graph.setNode(key, size);
    if (keys.has(frame)) graph.setParent(key, keys.get(frame));
  };
  for (const frame of frames) add(frame, frame.parent, { width: 0, height: 0 });
  for (const [i, shape] of shapes.entries()) add(shape, shape.frame, sizeOf(shape, labels[i]));
  const keyOf = (thing: Shape | Item) => keys.get(thing) ?? "";
  const edges = arrows.map(({ from, to }, i) => ({ v: keyOf(from), w: keyOf(to), name: `${i}` }));
  for (const edge of edges) graph.setEdge(edge, {});
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const routes = edges.map((edge) => {
    const bends = graph.edge(edge).points?.slice(1, -1) ?? [];
    return [dock(graph.node(edge.v), bends[0]), ...bends, dock(graph.node(edge.w), bends[bends.length - 1])];
  });
  return { width, height, routes, keyOf, placeOf: (thing: Shape | Item) => graph.node(keyOf(thing)) };
}

export function drawScene(scene: Scene): Picture {
  const labels = scene.shapes.map(labelOf);
  const { width, height, routes, keyOf, placeOf } = arranged(scene, labels);
  const frames = scene.frames.map((item) => ({ item, element: drawFrame(item, placeOf(item)) }));
  const shapes = scene.shapes.map((shape, i) => {
    const element = drawShape(shape, labels[i], placeOf(shape));
    element.id = keyOf(shape);
    return { ...shape, element };
  });
  const arrows = scene.arrows.map(({ from, to, operands }, i) => {
    const kind = operands.length > 0 ? "edge" : "edge inner";
    const element = svg("path", { class: kind, d: curve(routes[i]), "data-to": keyOf(to), ...carrying(operands) });
    return { ends: [from.item, to.item], element };
  });

  const elements = new Map<Item, SVGElement>();
  const openFolds = new Map(
    frames.filter(({ item }) => item.kind === "fold").map(({ item, element }) => [item, element]),
  );
  for (const { item, element } of shapes.filter(({ isEnd }) => !isEnd)) {
    for (const around of item.ancestors.toReversed()) {
      const frame = openFolds.get(around);
      if (frame) elements.set(around, frame);
    }
    elements.set(item, element);
  }
  for (const [item, element] of elements) {
    element.role = "button";
    element.tabIndex = -1;
    element.ariaLabel = `${item.title} ${item.box?.name ?? ""}`.trim();
    if (item.children.length > 0) element.ariaExpanded = String(scene.frames.includes(item));
  }

  const head = { id: "arrow", viewBox: "0 0 6 6", refX: 6, refY: 3, markerWidth: 5, markerHeight: 5, orient: "auto" };
  const element = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "The graph" });
  element.append(svg("marker", head, svg("path", { d: "M0,0L6,3L0,6z" })));
  for (const part of [...frames, ...arrows, ...shapes]) element.append(part.element);
  return {
    element,
    width,
    height,
    elements,
    itemAt: (target) => [...elements].find(([, each]) => target instanceof Node && each.contains(target))?.[0],
    mark(chosen) {
      const [first] = elements.keys();
      for (const [item, each] of elements) {
        each.classList.toggle("selected", item === chosen);
        each.tabIndex = item === (chosen ?? first) ? 0 : -1;
      }
      for (const arrow of arrows) {
        arrow.element.classList.toggle("linked", chosen !== undefined && arrow.ends.includes(chosen));
      }
    },
  };
}
