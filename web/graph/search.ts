// Finds ops, nodes, folds and weights as the user types.
import { counted, html } from "../dom.js";
import type { Item } from "./folds.js";

const MOST_SHOWN = 50;

interface Match {
  readonly item: Item;
  /** The name that matched, unless that is the item's title. */
  readonly name?: string;
  readonly rank: number;
}

/** The closest kind of match first. */
const CLOSENESS: readonly ((name: string, text: string) => boolean)[] = [
  (name, text) => name === text,
  (name, text) => name.split(/[/;]|, /).includes(text),
  (name, text) => name.startsWith(text),
  (name, text) => name.includes(text),
];

function matchOf(item: Item, text: string): Match | undefined {
  const { name, operands = [], results = [] } = item.box ?? {};
  const others = [name, ...[...operands, ...results].map((each) => each.name)].filter((each) => each !== undefined);
  for (const [closeness, fits] of CLOSENESS.entries()) {
    if (fits(item.title.toLowerCase(), text)) return { item, name, rank: 2 * closeness + (item.box ? 0 : 0.5) };
    const other = others.find((each) => fits(each.toLowerCase(), text));
    if (other) return { item, name: other, rank: 2 * closeness + 1 };
  }
  return undefined;
}

function find(root: Item | undefined, typed: string): Match[] {
  const text = typed.trim().toLowerCase();
  const items = root?.descendants.filter(({ kind }) => kind !== "region") ?? [];
  return items.flatMap((item) => matchOf(item, text) ?? []).sort((a, b) => a.rank - b.rank);
}

export function searchBox(rootOf: () => Item | undefined, onChoose: (item: Item) => void): HTMLElement {
  const label = "Find an op, node or weight";
  const input = html("input", { type: "search", placeholder: label, ariaLabel: label });
  const count = html("p", { className: "muted", role: "status" });
  const list = html("div", { role: "listbox", ariaLabel: "Results" });
  const results = html("div", { className: "results", hidden: true }, count, list);
  let matches: Match[] = [];
  let current = 0;

  function highlight(index: number): void {
    current = index;
    for (const [i, option] of [...list.children].entries()) option.ariaSelected = String(i === index);
    list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  function choose(index: number): void {
    if (!matches[index]) return;
    highlight(index);
    results.hidden = true;
    onChoose(matches[index].item);
  }

  function update(): void {
    results.hidden = input.value.trim() === "";
    matches = results.hidden ? [] : find(rootOf(), input.value);
    count.textContent = matches.length > 0 ? counted(matches.length, "result") : "No op, node or weight has that name.";
    const options = matches.slice(0, MOST_SHOWN).map(({ item, name }, i) => {
      const texts = [html("b", {}, item.title), " ", html("span", { className: "muted" }, name)];
      return html("div", { role: "option", onclick: () => choose(i) }, ...texts);
    });
    list.replaceChildren(...options);
    highlight(0);
  }

  const stepped = (step: number) => (current + step + matches.length) % matches.length;
  input.oninput = update;
  input.onfocus = update;
  input.onblur = () => {
    results.hidden = true;
  };
  // The field keeps the focus while a result is clicked.
  results.onmousedown = (event) => event.preventDefault();
  input.onkeydown = (event) => {
    if (event.key === "ArrowDown") highlight(stepped(1));
    else if (event.key === "ArrowUp") highlight(stepped(-1));
    else if (event.key === "Enter") choose(results.hidden ? stepped(1) : current);
    else return;
    event.preventDefault();
  };
  return html("div", { className: "search" }, input, results);
}
