import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { inspect } from "../../src/bytes.js";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { scratch, writeModel } from "../harness/files.js";
import { buildModel } from "../harness/models.js";
import { python } from "../harness/python.js";
import { useSite } from "./browser.js";
import { choose, convertTo, download, find, press } from "./steps.js";

const site = useSite();

async function openMade(name: string) {
  const page = await site.open();
  await choose(page, await python(`web_models.${name}`, join(scratch(), "model.onnx")));
  return page;
}

const box = (page: Page, label: string) => page.locator(`.canvas [aria-label="${label}"]`);
const selected = (page: Page) => page.locator(".selected").getAttribute("aria-label");
const operandRows = (page: Page) => page.locator(".details dl[aria-label=Operands] > div").allInnerTexts();

async function openAll(page: Page) {
  const closed = page.locator("[aria-expanded=false] > .toggle");
  while ((await closed.count()) > 0) await closed.first().dispatchEvent("click");
}

async function isInSight(page: Page, selector: string): Promise<boolean> {
  const inner = await page.locator(selector).boundingBox();
  const outer = await page.locator(".canvas").boundingBox();
  const fits = (start: string, length: string) =>
    inner[start] >= outer[start] - 1 && inner[start] + inner[length] <= outer[start] + outer[length] + 1;
  return fits("x", "width") && fits("y", "height");
}

/** Selects each node in sight, and gives those whose details list other operands than its arrows and stubs carry. */
function nodesThatLoseOperands(page: Page) {
  return page.evaluate(() =>
    [...document.querySelectorAll(".shape:is(.node, .output)[role]")].flatMap((shape) => {
      shape.dispatchEvent(new MouseEvent("click", { bubbles: true }));
      const listed = document.querySelectorAll(".details dl[aria-label=Operands] > div").length;
      const carriers = document.querySelectorAll(`.edge[data-to=${shape.id}], #${shape.id} .stub`);
      const drawn = [...carriers].reduce((sum, each) => sum + Number(each.getAttribute("data-operands")), 0);
      return listed > 0 && listed === drawn ? [] : `${shape.ariaLabel}: ${drawn} of ${listed}`;
    }),
  );
}

test("a fold opens in place, with the residual connection that crosses its border", async () => {
  const page = await openMade("residual");
  await box(page, "features.5").locator(".toggle").click();
  const add = box(page, "add /features/features.5/Add");
  expect(await page.locator(`.edge[data-to=${await add.getAttribute("id")}]`).count()).toBe(2);
  expect(await box(page, "features.4").count()).toBe(1);
  await add.click();
  expect((await operandRows(page))[0]).toContain("add /features/features.4/Add");
  const colours = await page
    .locator(".shape.node .band")
    .evaluateAll((all) => all.map((each) => getComputedStyle(each).fill));
  expect(new Set(colours).size).toBe(3);
});

test.each(["residual", "recurrent"])(
  "%s: each operand has an arrow or a stub, and After has the file's operators",
  async (name) => {
    const page = await openMade(name);
    await find(page, "features.5/Add");
    expect(await nodesThatLoseOperands(page)).toEqual([]);
    await convertTo(page, "TFLite");
    await openAll(page);
    expect(await nodesThatLoseOperands(page)).toEqual([]);
    const { operators } = await inspect((await download(page)).bytes);
    const labels = await page.locator(".shape.node[role]").evaluateAll((all) => all.map((each) => each.ariaLabel));
    const drawn = labels.map((label) => label.split(" ")[0]);
    expect(drawn.sort()).toEqual(operators.flatMap(({ name, count }) => Array(count).fill(name)).sort());
  },
);

test("an lstm, a loop and a fold show their operands by role, with sources and small values", async () => {
  const page = await site.openExample();
  await find(page, "lstm");
  const rows = await operandRows(page);
  expect(rows.map((row) => row.split("\n")[0])).toEqual(["x", "w", "r", "bias", "h", "c"]);
  expect(rows[1]).toMatch(/^w\n.+\nconstant float32\[\d+, \d+\]$/);
  await page.locator(".details .link").first().click();
  expect(await selected(page)).not.toMatch(/^lstm/);

  await convertTo(page, "TFLite");
  await find(page, "while");
  expect(await page.locator(".selected").getAttribute("aria-expanded")).toBe("false");
  expect((await operandRows(page)).join("|")).toContain("int32[]\n0");

  const cnn = await openMade("residual");
  await box(cnn, "features.3").click();
  expect((await operandRows(cnn)).map((row) => row.split("\n").slice(0, 2))).toEqual([
    ["conv x", "add /features/features.2/Add"],
    ["add x", "add /features/features.2/Add"],
  ]);
});

test("a size that only a run can tell is a question mark", async () => {
  const model = buildModel({ x: "float32[n, 2]" }, (b, { x }) => ({
    y: b.reshape(b.op("non_zero", [b.less(x, 0)]), [-1]),
  }));
  const page = await site.open();
  await choose(page, await writeModel(model, onnxTarget, "sparse.onnx"));
  const types = await page.locator(".shape .type").allTextContents();
  expect(types).toContain("int64[?]");
  expect(types.join()).not.toMatch(/\?\d/);
});

test("closing a fold, and the browser's Back, return to the box that was left", async () => {
  const page = await openMade("residual");
  for (const leave of [() => press(page, "Close"), () => page.goBack()]) {
    await find(page, "features.17");
    await press(page, "Open");
    await page.locator(".canvas").evaluate((canvas) => canvas.scrollTo(0, 0));
    await leave();
    await expect.poll(() => box(page, "features.17").getAttribute("aria-expanded")).toBe("false");
    expect([await selected(page), await isInSight(page, ".selected")]).toEqual(["features.17", true]);
  }
  await page.goForward();
  await expect.poll(() => box(page, "features.17").getAttribute("aria-expanded")).toBe("true");
});

test("the search answers as one types, finds weights, and puts exact matches first", async () => {
  const page = await openMade("residual");
  const [field, results] = [page.getByRole("searchbox"), page.locator(".results [role=option]")];
  await field.pressSequentially("features.1");
  expect((await results.first().innerText()).trim()).toBe("features.1");
  await field.fill("12.second.weight");
  expect(await results.allInnerTexts()).toEqual(["conv features.12.second.weight"]);
  await results.click();
  expect([await selected(page), await isInSight(page, ".selected")]).toEqual([
    "conv /features/features.12/second/Conv",
    true,
  ]);
  await field.fill("absent");
  const message = await page.getByText("No op, node or weight").boundingBox();
  expect(message.y + message.height).toBeLessThan(page.viewportSize().height);
});

test("it fits in both directions, zooms around the selection, pans by dragging, and fills the window", async () => {
  const page = await site.open();
  await choose(page, await python("web_models.wide", join(scratch(), "wide.onnx"), 50));
  await find(page, "id49");
  expect(await isInSight(page, ".canvas > svg")).toBe(false);
  await press(page, "Fit");
  expect(await isInSight(page, ".canvas > svg")).toBe(true);
  for (let i = 0; i < 12; i++) {
    await press(page, "Zoom in");
    expect(await isInSight(page, ".selected")).toBe(true);
  }

  await find(page, "id25");
  const before = await page.locator(".selected").boundingBox();
  await page.mouse.move(before.x + 20, before.y + 10);
  await page.mouse.down();
  await page.mouse.move(before.x - 100, before.y + 10, { steps: 4 });
  await page.mouse.up();
  expect((await page.locator(".selected").boundingBox()).x).toBeCloseTo(before.x - 120, -1);
  expect(await page.evaluate(() => `${getSelection()}`)).toBe("");

  await press(page, "Fill the window");
  expect(await page.locator("#graph").boundingBox()).toEqual({ x: 0, y: 0, ...page.viewportSize() });
  const [canvas, details] = await Promise.all([".canvas", ".details"].map((part) => page.locator(part).boundingBox()));
  expect(details.x).toBeGreaterThan(canvas.x + canvas.width);
});
