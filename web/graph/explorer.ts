// One diagram as the user explores it: which folds are open, and what is selected.
import { html } from "../dom.js";
import { describe } from "./details.js";
import type { Diagram } from "./diagram.js";
import { type Item, type Tree, treeOf } from "./folds.js";
import { recordStep } from "./history.js";
import { drawScene, type Picture } from "./picture.js";
import { sceneOf } from "./scene.js";
import { Viewport } from "./viewport.js";

/** Beyond so many shapes the layout takes seconds, so opening a fold closes those that are not around it. */
const MOST_SHAPES = 400;

const MOVES = new Map([
  ["ArrowDown", 1],
  ["ArrowRight", 1],
  ["ArrowUp", -1],
  ["ArrowLeft", -1],
]);

const HINT = "Choose a box to see its operands. A + or a double click opens a fold or a loop.";

export class Explorer {
  readonly tree: Tree;
  readonly viewport = new Viewport();
  readonly #details = html("aside", { className: "details", ariaLabel: "Details" });
  readonly element = html("div", { className: "explorer" }, this.viewport.element, this.#details);
  #open: ReadonlySet<Item> = new Set();
  #selected?: Item;
  #picture: Picture;

  /** `onRestore` brings this explorer to the front. */
  constructor(
    diagram: Diagram,
    private readonly onRestore: () => void,
  ) {
    this.tree = treeOf(diagram);
    this.#picture = drawScene(sceneOf(this.tree, this.#open));
    const canvas = this.viewport.element;
    canvas.onclick = (event) => this.#onClick(event);
    canvas.onkeydown = (event) => this.#onKey(event);
  }

  /** To be called whenever `element` has been put on the page. */
  appear(): void {
    this.viewport.open(this.#picture);
    this.#select(this.#selected);
  }

  /** Selects an item, and opens what hides it. */
  reveal(item: Item): void {
    const closed = item.ancestors.filter((each) => each.kind !== "region" && !this.#open.has(each));
    if (closed.length > 0) this.#step([...this.#open, ...closed], item, this.#selected);
    else this.#select(item);
  }

  toggle(item: Item): void {
    const others = [...this.#open].filter((each) => each !== item);
    this.#step(this.#open.has(item) ? others : [...others, item], item, item);
    this.#picture.elements.get(item)?.focus({ preventScroll: true });
  }

  /** Goes to another view. Going back selects `left`. */
  #step(wanted: readonly Item[], selected: Item, left: Item | undefined): void {
    const isCrowded = sceneOf(this.tree, new Set(wanted)).shapes.length > MOST_SHAPES;
    const around = [selected, ...selected.ancestors];
    const open = new Set(isCrowded ? wanted.filter((each) => around.includes(each)) : wanted);
    const restoring = (folds: ReadonlySet<Item>, item: Item | undefined) => () => {
      this.onRestore();
      this.#show(folds, item);
    };
    recordStep(restoring(this.#open, left), restoring(open, selected));
    this.#show(open, selected);
  }

  #show(open: ReadonlySet<Item>, selected: Item | undefined): void {
    const elementOfSelected = () => selected && this.#picture.elements.get(selected);
    const earlier = elementOfSelected()?.getBoundingClientRect();
    this.#open = open;
    this.#picture = drawScene(sceneOf(this.tree, open));
    this.viewport.replace(this.#picture);
    const element = elementOfSelected();
    if (element && earlier) this.viewport.align(element, earlier);
    this.#select(selected);
  }

  #select(item: Item | undefined): void {
    this.#selected = item;
    this.#picture.mark(item);
    const element = item && this.#picture.elements.get(item);
    if (element) this.viewport.reveal(element);
    const hints = [this.tree.diagram.caption, HINT].map((text) => html("p", { className: "muted" }, text));
    this.#details.replaceChildren(...(item ? describe(item, this.#open.has(item), this.tree, this) : hints));
    this.#details.scrollTop = 0;
  }

  #onClick({ target, detail: clicks }: MouseEvent): void {
    const item = this.#picture.itemAt(target);
    if (!item) return;
    const isOnToggle = target instanceof Element && target.closest(".toggle") !== null;
    const isDouble = clicks === 2 && item === this.#selected && item.children.length > 0;
    if (isOnToggle || isDouble) this.toggle(item);
    else this.#select(item);
  }

  #onKey(event: KeyboardEvent): void {
    const item = this.#picture.itemAt(event.target);
    if (!item) return;
    const move = MOVES.get(event.key);
    const around = item.ancestors.find(({ kind }) => kind !== "region");
    if (move) this.#move(item, move);
    else if (event.key === "Backspace" && around) this.toggle(around);
    else if (event.key !== "Enter" && event.key !== " ") return;
    else if (item.children.length > 0) this.toggle(item);
    else this.#select(item);
    event.preventDefault();
  }

  #move(from: Item, step: number): void {
    const items = [...this.#picture.elements.keys()];
    const next = items[(items.indexOf(from) + step + items.length) % items.length];
    this.#select(next);
    this.#picture.elements.get(next)?.focus({ preventScroll: true });
  }
}
