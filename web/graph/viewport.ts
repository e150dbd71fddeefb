// The window onto a picture: it scrolls, zooms, and pans by dragging.
import type { Point } from "@dagrejs/dagre";
import { html } from "../dom.js";
import type { Picture } from "./picture.js";

const LARGEST = 3;
/** A picture opens no smaller than this, so that its text can be read. */
const READABLE = 0.8;
/** In pixels. A shorter drag is a click. */
const SLOP = 4;
const MARGIN = 8;

function centreOf(element: Element): Point {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

export class Viewport {
  readonly element = html("div", { className: "canvas" });
  #picture?: Picture;
  #scale = 1;

  constructor() {
    this.#panByDragging();
    this.element.addEventListener("wheel", (event) => {
      // A pinch on a touchpad comes as this too.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-50, Math.min(event.deltaY, 50)) / 150), event);
    });
  }

  /** Shows a new picture from its start. */
  open(picture: Picture): void {
    this.#scale = Math.min(Math.max((this.element.clientWidth - MARGIN) / picture.width, READABLE), 1);
    this.replace(picture);
    const [first] = picture.elements.values();
    this.element.scrollTop = 0;
    this.element.scrollLeft = (this.element.scrollWidth - this.element.clientWidth) / 2;
    if (first) this.reveal(first);
  }

  /** Keeps the scale and the place. */
  replace(picture: Picture): void {
    const { scrollLeft, scrollTop } = this.element;
    this.#picture = picture;
    this.#resize();
    this.element.replaceChildren(picture.element);
    this.element.scrollTo(scrollLeft, scrollTop);
  }

  /** Scrolls so that the top of `target` is where that of `earlier` was. */
  align(target: Element, earlier: DOMRect): void {
    const { y } = target.getBoundingClientRect();
    this.element.scrollBy(centreOf(target).x - (earlier.x + earlier.width / 2), y - earlier.y);
  }

  /** Scrolls to `target` if it is not whole in sight. Of a large one, the top middle counts. */
  reveal(target: Element): void {
    const { x, y, width, height } = target.getBoundingClientRect();
    const frame = this.element.getBoundingClientRect();
    const { clientWidth, clientHeight } = this.element;
    const left = x - frame.x;
    const top = y - frame.y;
    const shown = height > clientHeight ? clientHeight / 4 : height;
    if (left < 0 || left + width > clientWidth) this.element.scrollLeft += left + (width - clientWidth) / 2;
    if (top < 0 || top + shown > clientHeight) this.element.scrollTop += top + (shown - clientHeight) / 2;
  }

  /** What lies at `fixed` stays there. By default that is the selection, or else the middle. */
  zoom(factor: number, fixed?: Point): void {
    if (!this.#picture) return;
    const selected = fixed ? null : this.element.querySelector(".selected");
    if (selected) this.reveal(selected);
    const { x, y } = fixed ?? centreOf(selected ?? this.element);
    const before = this.#picture.element.getBoundingClientRect();
    this.#scale = Math.min(Math.max(this.#scale * factor, this.#fitting() / 2), LARGEST);
    this.#resize();
    const after = this.#picture.element.getBoundingClientRect();
    const growth = after.width / before.width;
    this.element.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
    if (selected) this.reveal(selected);
  }

  fit(): void {
    this.#scale = this.#fitting();
    this.#resize();
  }

  #fitting(): number {
    const { width = 1, height = 1 } = this.#picture ?? {};
    const { offsetWidth, offsetHeight } = this.element;
    return Math.min((offsetWidth - MARGIN) / width, (offsetHeight - MARGIN) / height, 1);
  }

  #resize(): void {
    if (!this.#picture) return;
    const { element, width, height } = this.#picture;
    element.setAttribute("width", `${width * this.#scale}`);
    element.setAttribute("height", `${height * this.#scale}`);
  }

  /** A finger scrolls by itself. */
  #panByDragging(): void {
    const { element } = this;
    let start: (Point & { left: number; top: number }) | undefined;
    element.onpointerdown = ({ pointerType, button, x, y }) => {
      const grabs = pointerType === "mouse" && button === 0;
      start = grabs ? { x, y, left: element.scrollLeft, top: element.scrollTop } : undefined;
    };
    element.onpointermove = ({ x, y, buttons, pointerId }) => {
      if (!start || buttons !== 1) return;
      if (!element.hasPointerCapture(pointerId) && Math.hypot(x - start.x, y - start.y) < SLOP) return;
      // The click that ends the drag then goes to the canvas, and not to a shape.
      element.setPointerCapture(pointerId);
      element.scrollTo(start.left + start.x - x, start.top + start.y - y);
    };
  }
}
