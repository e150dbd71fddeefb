// The graph's card: the tabs, the search, the zoom, and the explorer that is in front.
import { button, html } from "../dom.js";
import type { Diagram } from "./diagram.js";
import { Explorer } from "./explorer.js";
import { forgetSteps, recordStep } from "./history.js";
import { searchBox } from "./search.js";

const ZOOM_STEP = 1.3;

type Side = "Before" | "After";

const joined = (...buttons: HTMLElement[]) => html("div", { className: "joined" }, ...buttons);

export class GraphView {
  readonly #explorers = new Map<Side, Explorer>();
  readonly #tabs = new Map((["Before", "After"] as const).map((side) => [side, button(side, () => this.#front(side))]));
  readonly #filling = button("Fill the window", () => this.#toggleFilling(), { ariaPressed: "false" });
  readonly #stage = html("div", { className: "stage" });
  #current?: Explorer;

  constructor(private readonly panel: HTMLElement) {
    const search = searchBox(
      () => this.#current?.tree.root,
      (item) => this.#current?.reveal(item),
    );
    const zooming = joined(
      button("−", () => this.#current?.viewport.zoom(1 / ZOOM_STEP), { ariaLabel: "Zoom out" }),
      button("+", () => this.#current?.viewport.zoom(ZOOM_STEP), { ariaLabel: "Zoom in" }),
      button("Fit", () => this.#current?.viewport.fit()),
    );
    const tools = [html("h2", {}, "Graph"), joined(...this.#tabs.values()), search, zooming, joined(this.#filling)];
    panel.replaceChildren(html("div", { className: "toolbar" }, ...tools), this.#stage);
    addEventListener("keydown", ({ key }) => key === "Escape" && this.#fill(false));
  }

  /** A model that cannot be read has no diagram. */
  showSource(diagram: Diagram | undefined): void {
    forgetSteps();
    this.#explorers.clear();
    this.#set("Before", diagram);
  }

  showResult(diagram: Diagram | undefined): void {
    this.#set("After", diagram);
  }

  /** Selects the source's first node of this name. */
  revealNode(name: string): void {
    this.#front("Before");
    const item = this.#current?.tree.items.find(({ box }) => box?.name === name);
    if (item) this.#current?.reveal(item);
    this.panel.scrollIntoView({ block: "nearest" });
  }

  #set(side: Side, diagram: Diagram | undefined): void {
    if (diagram) this.#explorers.set(side, new Explorer(diagram, () => this.#front(side)));
    else this.#explorers.delete(side);
    for (const [each, tab] of this.#tabs) tab.hidden = !this.#explorers.has(each);
    this.panel.hidden = this.#explorers.size === 0;
    this.#front(diagram ? side : "Before");
  }

  #front(side: Side): void {
    const explorer = this.#explorers.get(side);
    if (!explorer || explorer === this.#current) return;
    this.#current = explorer;
    for (const [each, tab] of this.#tabs) tab.ariaPressed = String(each === side);
    this.#stage.replaceChildren(explorer.element);
    explorer.appear();
  }

  #toggleFilling(): void {
    const wasFilling = this.panel.classList.contains("filling");
    recordStep(
      () => this.#fill(wasFilling),
      () => this.#fill(!wasFilling),
    );
    this.#fill(!wasFilling);
  }

  #fill(isFilling: boolean): void {
    this.panel.classList.toggle("filling", isFilling);
    this.#filling.ariaPressed = String(isFilling);
  }
}
