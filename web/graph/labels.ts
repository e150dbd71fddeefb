// The text in a shape.
import { counted } from "../dom.js";
import { type Box, type Operand, shortened } from "./diagram.js";
import type { Item } from "./folds.js";
import type { Shape } from "./scene.js";

const MOST_CHARACTERS = 34;
const MOST_STUBS = 4;

export interface Line {
  readonly kind: "name" | "stub" | "type";
  readonly text: string;
  /** A stub stands for operands that no arrow brings. */
  readonly operands?: readonly Operand[];
}

export interface Label {
  readonly title: string;
  readonly lines: readonly Line[];
}

/** Names of nodes differ at their ends. */
const tail = (text: string) => (text.length > MOST_CHARACTERS ? `…${text.slice(1 - MOST_CHARACTERS)}` : text);

const bare = (type: string) => type.replace(/ with .*/, "");

function stubsOf({ operands }: Box): Line[] {
  const all = operands.filter(({ source }) => source === undefined);
  const shown = all.length > MOST_STUBS ? all.slice(0, MOST_STUBS - 1) : all;
  const rest = all.slice(shown.length);
  const lines = shown.map((operand): Line => {
    const { role, values, type } = operand;
    return { kind: "stub", text: `${role} = ${values ?? bare(type)}`, operands: [operand] };
  });
  return rest.length > 0 ? [...lines, { kind: "stub", text: `and ${rest.length} more`, operands: rest }] : lines;
}

/** The ops of a fold with their numbers, the most frequent first. */
export function opCounts(item: Item): [op: string, count: number][] {
  const counts = new Map<string, number>();
  for (const { title } of item.boxes) counts.set(title, (counts.get(title) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a);
}

function linesOf({ item, isEnd }: Shape): Line[] {
  const { box, boxes } = item;
  if (isEnd) return [];
  if (!box) {
    const ops = opCounts(item).map(([op]) => op);
    return [
      { kind: "name", text: ops.join(", ") },
      { kind: "type", text: counted(boxes.length, boxes[0].kind) },
    ];
  }
  const typed = box.kind === "output" ? box.operands[0] : box.results.at(0);
  const others = box.results.length > 1 ? ` +${box.results.length - 1}` : "";
  return [
    ...(box.name ? [{ kind: "name", text: tail(box.name) } as const] : []),
    ...stubsOf(box),
    ...(typed ? [{ kind: "type", text: bare(typed.type) + others } as const] : []),
  ];
}

export function labelOf(shape: Shape): Label {
  const { title, box } = shape.item;
  const whole = box?.activation ? `${title} + ${box.activation}` : title;
  return {
    title: shortened(shape.isEnd ? `end of ${title}` : whole, MOST_CHARACTERS),
    lines: linesOf(shape).map((line) => ({ ...line, text: shortened(line.text, MOST_CHARACTERS) })),
  };
}
