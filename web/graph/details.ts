// What stands beside the picture: all that is known of the selected item.
import { button, type Content, counted, html, present } from "../dom.js";
import type { Box, Operand } from "./diagram.js";
import type { Item, Tree } from "./folds.js";
import { opCounts } from "./labels.js";

const MOST_ROWS = 200;

export interface Actions {
  reveal(item: Item): void;
  toggle(item: Item): void;
}

type Row = readonly [key: string, ...value: Content[]];

function section(title: string, rows: readonly Row[]): Content {
  const shown = rows.length > MOST_ROWS ? [...rows.slice(0, MOST_ROWS), [`and ${rows.length - MOST_ROWS} more`]] : rows;
  const drawRow = ([key, ...value]: readonly Content[]) =>
    html("div", {}, html("dt", {}, key), html("dd", {}, ...value));
  return rows.length > 0 && html("dl", { ariaLabel: title }, html("h4", {}, title), ...shown.map(drawRow));
}

const line = (text: string | undefined, className = "") => text && html("div", { className }, text);

export function describe(item: Item, isOpen: boolean, tree: Tree, actions: Actions): (Node | string)[] {
  const link = (target: Item) =>
    button([target.title, target.box?.name].filter(Boolean).join(" "), () => actions.reveal(target), {
      className: "link",
    });

  function operandRow({ role, type, source, isConstant, name, values }: Operand): Row {
    const stub = name || (isConstant ? "constant" : "from the inputs' sizes");
    const origin = source === undefined ? line(stub) : link(tree.items[source]);
    return [role, origin, line(isConstant && name ? `constant ${type}` : type, "muted"), line(values)];
  }

  const inside = new Set([item, ...item.descendants]);
  const comesFromInside = ({ source }: Operand) => source !== undefined && inside.has(tree.items[source]);
  const readers = tree.items.filter((each) => !inside.has(each) && each.box?.operands.some(comesFromInside));

  const ofBox = ({ operands, results, settings }: Box) => [
    section("Operands", operands.map(operandRow)),
    section(
      "Results",
      results.map(({ type, name }, i) => [`${i}`, line(name), line(type, "muted")]),
    ),
    section("Settings", settings),
  ];

  function ofFold(): Content[] {
    const entering = item.boxes.flatMap(({ title, operands }) =>
      operands
        .filter((operand) => operand.source !== undefined && !comesFromInside(operand))
        .map((operand) => operandRow({ ...operand, role: `${title} ${operand.role}` })),
    );
    const contents = opCounts(item).map(([op, count]): Row => [op, `${count}`]);
    return [section("Operands", entering), section(counted(item.boxes.length, item.boxes[0].kind), contents)];
  }

  return present([
    html(
      "div",
      { className: "headline" },
      html("h3", {}, item.title),
      item.children.length > 0 && button(isOpen ? "Close" : "Open", () => actions.toggle(item)),
    ),
    line(item.box?.name, "muted"),
    ...(item.box ? ofBox(item.box) : ofFold()),
    section(
      "Read by",
      readers.map((reader) => ["", link(reader)]),
    ),
  ]);
}
