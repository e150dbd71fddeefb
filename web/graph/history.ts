// Makes the browser's Back and Forward step through views of the graph, without leaving the page.
type Restore = () => void;

const views = new Map<string, Restore>();

addEventListener("popstate", ({ state }) => views.get(state)?.());

function keep(restore: Restore): string {
  const key = `${performance.timeOrigin} ${performance.now()} ${views.size}`;
  views.set(key, restore);
  return key;
}

/** Records a step from one view to the next. */
export function recordStep(left: Restore, reached: Restore): void {
  history.replaceState(keep(left), "");
  history.pushState(keep(reached), "");
}

export const forgetSteps = (): void => views.clear();
