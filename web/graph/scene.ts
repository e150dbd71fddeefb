// Folds a diagram into few enough shapes to lay out at once and to read. Each fold opens as a scene of its own.
import { counted } from "../dom.js";
import type { Box, Diagram } from "./diagram.js";

const MAX_SHAPES = 80;
const MAX_PORTS = 8;
const RUNS = 16;

/** Some of a diagram's boxes, by position. */
export interface Scene {
  readonly title: string;
  readonly diagram: Diagram;
  readonly members: readonly number[];
}

export interface Shape {
  readonly kind: Box["kind"] | "loop" | "fold";
  readonly title: string;
  readonly subtitle: string;
  readonly members: readonly number[];
  readonly box?: Box;
  readonly opens?: Scene;
}

export const wholeScene = (title: string, diagram: Diagram): Scene => ({
  title,
  diagram,
  members: [...diagram.keys()],
});

export function shapesOf({ diagram, members }: Scene): Shape[] {
  const single = (position: number): Shape => {
    const box = diagram[position];
    const opens = box.inside.length > 0 ? wholeScene(box.title, box.inside) : undefined;
    return {
      kind: opens ? "loop" : box.kind,
      title: box.title,
      subtitle: box.subtitle,
      members: [position],
      box,
      opens,
    };
  };
  const fold = (title: string, members: readonly number[], subtitle: string): Shape =>
    members.length === 1
      ? single(members[0])
      : { kind: "fold", title, subtitle, members, opens: { title, diagram, members } };
  const opsIn = (members: readonly number[]) =>
    [...new Set(members.map((i) => diagram[i].title))].slice(0, 4).join(", ");

  /** By the source's layers where these are few enough, and else in runs of the order of execution. */
  const folded = (group: readonly number[]): Shape[] => {
    if (group.length <= MAX_SHAPES) return group.map(single);
    const layers = new Map<string, number[]>(group.map((i) => [diagram[i].layer, []]));
    for (const i of group) layers.get(diagram[i].layer)?.push(i);
    if (layers.size > 1 && layers.size <= MAX_SHAPES) {
      return Array.from(layers, ([layer, members]) => fold(layer, members, counted(members.length, "node")));
    }
    const length = Math.max(Math.ceil(group.length / RUNS), MAX_SHAPES / 2);
    return Array.from({ length: Math.ceil(group.length / length) }, (_, i) => {
      const run = group.slice(i * length, (i + 1) * length);
      return fold(`${diagram[run[0]].kind}s ${run[0] + 1}–${run[run.length - 1] + 1}`, run, opsIn(run));
    });
  };

  return (["input", "node", "output"] as const).flatMap((kind) => {
    const group = members.filter((i) => diagram[i].kind === kind);
    const crowded = kind !== "node" && group.length > MAX_PORTS && group.length < members.length;
    return crowded ? [fold(counted(group.length, kind), group, opsIn(group))] : folded(group);
  });
}

/** Pairs of positions in `shapes`. */
export function edgesOf({ diagram }: Scene, shapes: readonly Shape[]): [from: number, to: number][] {
  const owners = new Map(shapes.flatMap(({ members }, shape) => members.map((member) => [member, shape] as const)));
  return shapes.flatMap(({ members }, to) => {
    const sources = new Set(members.flatMap((i) => diagram[i].sources).flatMap((source) => owners.get(source) ?? []));
    return [...sources].filter((from) => from !== to).map((from): [number, number] => [from, to]);
  });
}

/** Every box whose op or name holds `text`, inside loops too, with the loops that lead to it. */
export function findBoxes(diagram: Diagram, text: string): Box[][] {
  return diagram.flatMap((box) => [
    ...(`${box.title} ${box.name}`.toLowerCase().includes(text.toLowerCase()) ? [[box]] : []),
    ...findBoxes(box.inside, text).map((path) => [box, ...path]),
  ]);
}

/** The scenes to open, from `scene` on, until the last box of `path` is a shape. */
export function scenesTo(scene: Scene, path: readonly Box[]): Scene[] {
  const shape = shapesOf(scene).find(({ members }) => members.some((i) => scene.diagram[i] === path[0]));
  const rest = shape?.box ? path.slice(1) : path;
  return shape?.opens && rest.length > 0 ? [scene, ...scenesTo(shape.opens, rest)] : [scene];
}
