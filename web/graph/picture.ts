import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import { svg } from "../dom.js";
import { edgesOf, type Scene, type Shape, shapesOf } from "./scene.js";

const HEIGHT = 42;
const MAX_CHARACTERS = 34;

const clipped = (text: string) => (text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS - 1)}…` : text);

/** A curve from the first point to the last, bent by those between. */
function curve(points: readonly Point[]): string {
  const bends = points.slice(1, -1).map(({ x, y }, i, { length }) => {
    const next = points[i + 2];
    return i === length - 1 ? `Q${x},${y} ${next.x},${next.y}` : `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
  });
  return `M${points[0].x},${points[0].y}${bends.join("")}`;
}

export interface Picture {
  readonly element: SVGElement;
  readonly width: number;
  readonly shapes: ReadonlyMap<Shape, SVGElement>;
}

export function drawScene(scene: Scene): Picture {
  const shapes = shapesOf(scene);
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ nodesep: 18, edgesep: 8, ranksep: 24, marginx: 16, marginy: 16 });
  const labels = shapes.map(({ title, subtitle, opens }) => [clipped(title) + (opens ? " ›" : ""), clipped(subtitle)]);
  for (const [i, [title, subtitle]] of labels.entries()) {
    graph.setNode(String(i), { width: 24 + Math.max(7.9 * title.length, 6.3 * subtitle.length), height: HEIGHT });
  }
  for (const [from, to] of edgesOf(scene, shapes)) graph.setEdge(String(from), String(to), {});
  layout(graph);

  const drawn = shapes.map((shape, i): [Shape, SVGElement] => {
    const { x = 0, y = 0, width } = graph.node(String(i));
    const rounding = shape.kind === "input" || shape.kind === "output" ? HEIGHT / 2 : 7;
    const element = svg(
      "g",
      {
        class: `shape ${shape.kind}`,
        transform: `translate(${x},${y})`,
        role: "button",
        tabindex: i === 0 ? 0 : -1,
        "aria-label": `${shape.opens ? "Open " : ""}${shape.title}, ${shape.subtitle}`,
      },
      svg("rect", { x: -width / 2, y: -HEIGHT / 2, width, height: HEIGHT, rx: rounding }),
      svg("text", { y: -3 }, labels[i][0]),
      svg("text", { y: 12, class: "subtitle" }, labels[i][1]),
    );
    return [shape, element];
  });
  const { width = 0, height = 0 } = graph.graph();
  const arrow = { id: "arrow", viewBox: "0 0 6 6", refX: 6, refY: 3, markerWidth: 5, markerHeight: 5, orient: "auto" };
  const element = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": scene.title },
    svg("marker", arrow, svg("path", { d: "M0,0L6,3L0,6z" })),
    ...graph.edges().map((edge) => svg("path", { class: "edge", d: curve(graph.edge(edge).points ?? []) })),
    ...drawn.map(([, element]) => element),
  );
  return { element, width, shapes: new Map(drawn) };
}
