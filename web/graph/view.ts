import { button, counted, html } from "../dom.js";
import type { Box, Diagram } from "./diagram.js";
import { drawScene, type Picture } from "./picture.js";
import { findBoxes, type Scene, scenesTo, wholeScene } from "./scene.js";

const MOVES = new Map([
  ["ArrowDown", 1],
  ["ArrowRight", 1],
  ["ArrowUp", -1],
  ["ArrowLeft", -1],
]);

/** Shows the graph as it was read and, once there is one, as it was converted. */
export function showGraphs(panel: HTMLElement, before: Diagram | undefined, after?: Diagram): void {
  panel.hidden = !before;
  if (!before) return;
  const roots = [wholeScene("Before", before), ...(after ? [wholeScene("After", after)] : [])];
  const tabs = roots.map((root) => button(root.title, () => show([root])));
  const trail = html("nav", { className: "trail", ariaLabel: "Opened parts" });
  const canvas = html("div", { className: "canvas" });
  const details = html("p", { className: "details", role: "status" });
  const search = html("input", { type: "search", placeholder: "Find a node", ariaLabel: "Find a node" });
  let [scenes, picture, scale, found]: [Scene[], Picture | undefined, number, number] = [[], undefined, 1, -1];

  function zoom(to: number): void {
    scale = Math.min(Math.max(to, 0.05), 3);
    picture?.element.setAttribute("width", String(picture.width * scale));
    const first = canvas.querySelector(".shape")?.getBoundingClientRect();
    const frame = canvas.getBoundingClientRect();
    if (first) canvas.scrollLeft += first.x + first.width / 2 - (frame.x + frame.width / 2);
  }

  function select(box: Box | undefined, prefix = ""): void {
    for (const [shape, element] of picture?.shapes ?? []) {
      const isChosen = element.classList.toggle("selected", box !== undefined && shape.box === box);
      if (isChosen) element.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    details.textContent = box
      ? [`${prefix}${box.title}${box.kind === "node" ? `  ${box.name}` : ""}`, ...box.details].join("\n")
      : "Choose a node to see its operands. Boxes marked › open.";
  }

  function show(opened: Scene[], focus = false): void {
    scenes = opened;
    picture = drawScene(scenes[scenes.length - 1]);
    for (const [i, tab] of tabs.entries()) tab.ariaPressed = String(roots[i] === scenes[0]);
    const steps = scenes.map(({ title }, i) => button(title, () => show(scenes.slice(0, i + 1), true)));
    trail.replaceChildren(...(scenes.length > 1 ? steps : []));
    canvas.replaceChildren(picture.element);
    canvas.scrollTop = 0;
    zoom(Math.min(Math.max(canvas.clientWidth / picture.width, 0.7), 1));
    select(undefined);

    const elements = [...picture.shapes.values()];
    for (const [i, [{ box, opens }, element]] of [...picture.shapes].entries()) {
      const activate = () => (opens ? show([...scenes, opens], true) : select(box));
      element.onclick = activate;
      element.onkeydown = (event) => {
        const move = MOVES.get(event.key);
        if (move) elements.at((i + move) % elements.length)?.focus();
        else if (event.key === "Enter" || event.key === " ") activate();
        else if (event.key === "Backspace" && scenes.length > 1) show(scenes.slice(0, -1), true);
        else return;
        event.preventDefault();
      };
    }
    if (focus) elements[0].focus({ preventScroll: true });
  }

  search.oninput = () => {
    found = -1;
  };
  search.onkeydown = ({ key }) => {
    if (key !== "Enter") return;
    const matches = findBoxes(scenes[0].diagram, search.value);
    if (matches.length === 0) return details.replaceChildren("No node has that op or name.");
    found = (found + 1) % matches.length;
    show(scenesTo(scenes[0], matches[found]));
    select(matches[found].at(-1), `${found + 1} of ${counted(matches.length, "result")}: `);
  };

  const zooming = [
    button("−", () => zoom(scale / 1.3), { ariaLabel: "Zoom out" }),
    button("+", () => zoom(scale * 1.3), { ariaLabel: "Zoom in" }),
    button("Fit", () => zoom((scale * (canvas.clientHeight - 8)) / (picture?.element.clientHeight ?? 1))),
  ];
  const joined = (buttons: HTMLElement[]) => html("div", { className: "joined" }, ...buttons);
  const toolbar = html("div", { className: "toolbar" }, html("h2", {}, "Graph"), joined(tabs), search, joined(zooming));
  panel.replaceChildren(toolbar, trail, canvas, details);
  show(roots.slice(-1));
}
