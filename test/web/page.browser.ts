import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { unzipSync, zipSync } from "fflate";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { scratch, writeModel } from "../harness/files.js";
import { buildModel } from "../harness/models.js";
import { python } from "../harness/python.js";
import { useSite } from "./browser.js";
import {
  choose,
  convertTo,
  download,
  drop,
  find,
  folderWithExample,
  press,
  runShownCommand,
  runShownPython,
} from "./steps.js";

const site = useSite();
const shapes = (page: Page) => page.locator(".shape");

test.each(["ONNX", "TFLite", "Circle"])(
  "the example converts to %s as the command does, and verifies and runs",
  async (target) => {
    const [page, folder] = [await site.openExample(), folderWithExample()];
    if (target === "Circle") for (const size of await page.getByRole("spinbutton").all()) await size.fill("2");
    await convertTo(page, target);
    const { name, bytes } = await download(page);
    await runShownCommand(page, folder);
    expect(bytes.equals(readFileSync(join(folder, name)))).toBe(true);
    await press(page, "Verify");
    expect(await page.locator("#verdict p").textContent()).toContain("The answers agree");
    const engine = { ONNX: "ONNX Runtime in", TFLite: "LiteRT in", Circle: "No runtime for Circle" }[target];
    expect(await page.locator("#verdict").textContent()).toMatch(
      new RegExp(`Source.*ONNX Runtime in.*Result.*${engine}`),
    );
    await runShownPython(page, folder);
  },
);

test("a SavedModel downloads as a zip, and opens again as a folder or a zip", async () => {
  const [page, folder] = [await site.openExample(), folderWithExample()];
  await convertTo(page, "SavedModel");
  await runShownCommand(page, folder);
  await runShownPython(page, folder);
  const files = unzipSync((await download(page)).bytes);
  expect(Object.keys(files)).toContain("lstm_saved_model/saved_model.pb");
  for (const [path, bytes] of Object.entries(files)) expect(readFileSync(join(folder, path)).equals(bytes)).toBe(true);

  writeFileSync(join(folder, "packed.zip"), zipSync(files));
  for (const [name, input] of [
    ["lstm_saved_model", "#folder"],
    ["packed.zip", "#files"],
  ]) {
    await choose(page, join(folder, name), input);
    await convertTo(page, "ONNX");
    await runShownCommand(page, folder);
    const result = await download(page);
    expect(result.bytes.equals(readFileSync(join(folder, result.name)))).toBe(true);
  }
});

test("a dropped Keras file shows its layers, and its loop opens once it is converted", async () => {
  const path = await python("keras_cases.saving.save_only", "small", 3, "model.keras", scratch());
  const page = await site.open();
  await drop(page, [path]);
  await page.locator("#model summary").click();
  expect(await page.getByRole("table", { name: "Layers" }).textContent()).toContain("bidirectional");
  expect(await page.getByRole("table", { name: "Inputs and outputs" }).textContent()).toContain("int32[batch, ids_1]");

  await convertTo(page, "TFLite");
  await runShownCommand(page, dirname(path));
  expect((await download(page)).bytes.equals(readFileSync(join(dirname(path), "model.tflite")))).toBe(true);
  await find(page, "body input 0");
  expect(await page.locator(".selected").textContent()).toContain("body input 0");
  expect(await page.locator(".frame.region").allTextContents()).toContain("body");
  await press(page, "Before");
  await find(page, "recurrent_kernel");
  expect(await page.locator(".selected .title").textContent()).toMatch(/lstm|gru/);
});

test("blockers and damaged files are explained, and a wrong file leaves the model open", async () => {
  const page = await site.openExample();
  await choose(page, await python("keras_cases.saving.save_only", "with_code", 3, "model.keras", scratch()));
  expect(await page.locator(".blockers:visible").textContent()).toMatch(/Lambda.*plus_one/);
  await page.setInputFiles("#files", {
    name: "cut.onnx",
    mimeType: "",
    buffer: readFileSync("examples/lstm.onnx").subarray(0, 500),
  });
  expect(await page.locator("#error pre").textContent()).toMatch(/cut\.onnx|damaged/);
  expect(await page.locator("#model h2:visible").textContent()).toBe("model.keras");
});

test("names from a model stay text, on the page and in the lines to copy", async () => {
  const name = `<img src=x onerror="document.title='ran'"> $(touch ran) '`;
  const model = buildModel({ [name]: "float32[n, 2]" }, (b, inputs) => ({ "</text><b>": b.tanh(inputs[name]) }));
  const path = await writeModel(model, onnxTarget, "it's $(touch ran).onnx");
  const page = await site.open();
  await choose(page, path);
  await convertTo(page, "ONNX");
  expect(await page.locator("#model").textContent()).toContain(name);
  expect([await page.locator("main img").count(), await page.title()]).toEqual([0, "tensorferry"]);
  await runShownCommand(page, dirname(path));
  await runShownPython(page, dirname(path));
  expect(() => readFileSync(join(dirname(path), "ran"))).toThrow("ENOENT");
});

test("a graph of thousands of nodes folds, can be searched, and its conversion can be cancelled", async () => {
  const model = buildModel({ x: "float32[n, 2]" }, (b, { x }) => {
    let y = x;
    for (let i = 0; i < 2500; i++) y = b.add(i === 1234 ? b.sigmoid(y) : b.tanh(y), x);
    return { y };
  });
  const page = await site.open();
  await choose(page, await writeModel(model, onnxTarget, "deep.onnx"));
  expect(await page.locator("#model").textContent()).toContain("5,000 nodes");
  expect(await shapes(page).count()).toBeLessThan(100);
  await find(page, "sigmoid");
  expect(await page.locator(".selected").textContent()).toContain("sigmoid");

  // Both clicks happen in one turn of the page, so that the conversion cannot finish first.
  const wasBusy = await page.evaluate(async () => {
    document.querySelector<HTMLFormElement>("#options").requestSubmit();
    await new Promise((resolve) => queueMicrotask(() => resolve(0)));
    const shown = !document.getElementById("busy").hidden;
    document.getElementById("cancel").click();
    return shown;
  });
  await page.locator("#busy").waitFor({ state: "hidden" });
  await expect.poll(() => page.workers().length, { timeout: 30_000 }).toBe(0);
  expect([wasBusy, await page.locator("#result").isVisible()]).toEqual([true, false]);
  await convertTo(page, "TFLite");
});

test("everything works from the keyboard", async () => {
  const page = await site.open();
  const tabTo = async (selector: string) => {
    const target = page.locator(selector).first();
    await target.waitFor();
    for (let i = 0; i < 40 && !(await target.evaluate((element) => element === document.activeElement)); i++) {
      await page.keyboard.press("Tab");
    }
  };
  for (const selector of ["#example", "#options .primary"]) {
    await tabTo(selector);
    await page.keyboard.press("Enter");
  }
  await tabTo("#result a");
  const [file] = await Promise.all([page.waitForEvent("download"), page.keyboard.press("Enter")]);
  expect(file.suggestedFilename()).toBe("lstm.tflite");
  await tabTo(".canvas [tabindex='0']");
  await page.keyboard.press("ArrowDown");
  expect(await page.locator(".selected:focus").getAttribute("class")).not.toContain("input");
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("Enter");
  expect(await page.locator(".details").textContent()).toContain("float32");
});

test("it follows the colour scheme, and fits a phone", async () => {
  const backgrounds = [];
  for (const colorScheme of ["light", "dark"]) {
    const page = await site.openExample({ colorScheme, viewport: { width: 360, height: 740 } });
    await convertTo(page, "TFLite");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
    backgrounds.push(await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor));
  }
  expect(backgrounds[0]).not.toBe(backgrounds[1]);
});

test("the server listens on loopback, and serves only the page", async () => {
  expect(new URL(site.url).hostname).toBe("127.0.0.1");
  for (const path of ["..%2findex.js", "cli/main.js"]) expect((await fetch(site.url + path)).status).toBe(404);
});
