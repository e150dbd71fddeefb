import { dirname, join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { useSite } from "./browser.js";
import {
  choose,
  complaintAfter,
  convertTo,
  expectSameAsCommand,
  folderWithExample,
  press,
  runShownPython,
  succeed,
} from "./steps.js";

const site = useSite();

async function openMade(name: string, ...settings: unknown[]) {
  const path = await python(`web_models.${name}`, join(scratch(), "model.onnx"), ...settings);
  const page = await site.open();
  await choose(page, path);
  return { page, folder: dirname(path) };
}

const unfold = (page: Page, title: string) => page.locator("summary", { hasText: title }).click();
const pick = (page: Page, name: string) => page.getByRole("radio", { name }).check();
const select = (page: Page, name: string, label: string) =>
  page.getByRole("combobox", { name }).selectOption({ label });
const fill = (page: Page, name: string, text: string) => page.getByRole("spinbutton", { name, exact: true }).fill(text);

async function expectToVerify(page: Page, engine: string) {
  await succeed(page, () => press(page, "Verify"));
  expect(await page.locator("#verdict").textContent()).toMatch(new RegExp(`The answers agree.*Result.*${engine} in`));
}

test.each(["shrinking", "framed"])("the Python lines run for a %s model, which fails on sizes of 1", async (name) => {
  const { page, folder } = await openMade(name);
  for (const target of ["TFLite", "ONNX"]) {
    await convertTo(page, target);
    await expectSameAsCommand(page, folder);
    expect(await runShownPython(page, folder)).toContain(name === "framed" ? "[1, 512]" : "[1, 3, ");
  }
});

test("170 inputs have one field for the batch, and Convert is in view", async () => {
  const { page, folder } = await openMade("wide");
  expect(await page.getByRole("spinbutton").count()).toBe(1);
  const { y, height } = await page.getByRole("button", { name: "Convert" }).boundingBox();
  expect(y + height).toBeLessThan(page.viewportSize().height);
  await page.getByRole("spinbutton").fill("4");
  await convertTo(page, "Circle");
  expect((await expectSameAsCommand(page, folder)).line).toContain("--dim id169_0=4");
});

test("a request for sizes names the fields, and goes as they are filled", async () => {
  const page = await site.openExample();
  const warning = page.locator(".blockers");
  await pick(page, "Circle");
  expect(await warning.textContent()).toBe("It needs fixed sizes. Under “Sizes”, fill in batch, time.");
  expect(await complaintAfter(page, () => press(page, "Convert"))).toMatch(/Under “Sizes”, fill in batch, time.$/);
  await fill(page, "batch", "1");
  expect(await warning.textContent()).toMatch(/fill in time.$/);
  await fill(page, "time", "5");
  expect(await warning.isVisible()).toBe(false);
  expect(await page.locator(".targets label:has(:checked)").textContent()).toBe("Circleconverts");
});

test("errors name fields, and no flags", async () => {
  const page = await site.openExample();
  await unfold(page, "Smaller and faster");
  await select(page, "Quantise", "int8");
  const complaint = await complaintAfter(page, () => press(page, "Convert"));
  expect(complaint).toContain("set “Calibration file”");
  expect(complaint).not.toContain("--");
});

test("a result goes when the options change", async () => {
  const page = await site.openExample();
  await convertTo(page, "TFLite");
  await fill(page, "batch", "2");
  expect(await page.getByRole("link", { name: "Download" }).count()).toBe(0);
  expect(await page.getByRole("button", { name: "After" }).count()).toBe(0);
});

test("each target has its own fields", async () => {
  const page = await site.openExample();
  await unfold(page, "More options");
  const devices = () => page.getByRole("combobox", { name: "Device" }).locator("option").allTextContents();
  expect([await devices(), await page.getByLabel("Opset").isVisible()]).toEqual([
    ["any", "LiteRT's GPU accelerator", "TFLite Micro", "Ethos-U"],
    false,
  ]);
  await pick(page, "ONNX");
  expect(await devices()).toEqual(["any", "TensorRT"]);
  await fill(page, "Opset", "15");
  await page.getByLabel("Allow onnxruntime-extensions").check();
  await convertTo(page, "ONNX");
  expect((await expectSameAsCommand(page, folderWithExample())).line).toMatch(/--opset 15 --contrib-ops$/);
});

test("a model streams on a device", async () => {
  const { page, folder } = await openMade("recurrent");
  await select(page, "Device", "TFLite Micro");
  await fill(page, "batch", "1");
  await unfold(page, "Streaming");
  await select(page, "Stream along", "time");
  await fill(page, "Steps in a call", "2");
  expect(await page.locator(".blockers").isVisible()).toBe(false);
  await convertTo(page, "TFLite");
  expect((await expectSameAsCommand(page, folder)).line).toMatch(/--device micro --dim batch=1 --stream time=2$/);
  expect(await runShownPython(page, folder)).toContain("In the next call");
  await expectToVerify(page, "LiteRT");
});

test("a CNN goes to int8 with its channels last, and shows the error by layer", async () => {
  const { page, folder } = await openMade("residual", 3);
  await unfold(page, "Streaming");
  await select(page, "Channels of y", "Channels last");
  await unfold(page, "Smaller and faster");
  await select(page, "Quantise", "int8");
  await page.getByLabel("Calibration file").setInputFiles(await python("web_models.images", join(folder, "data.npz")));
  await convertTo(page, "TFLite");
  const { line } = await expectSameAsCommand(page, folder);
  expect(line).toMatch(/--channels-last y --quantize int8 --calibrate data.npz$/);

  const rows = page.getByRole("table", { name: "Error by layer" }).getByRole("row", { name: /Conv/ });
  const figures = (await rows.allTextContents()).map((row) => Number(/([\d.]+) dB, int8$/.exec(row)[1]));
  const whole = Number.parseFloat(
    await page.getByRole("table", { name: "Signal to noise" }).locator("code").textContent(),
  );
  expect(figures).toHaveLength(6);
  expect(Math.min(...figures)).toBeGreaterThan(whole);
  expect((await rows.first().locator(".bar").boundingBox()).width).toBeGreaterThan(0);
  await rows.last().getByRole("button").click();
  expect(await page.locator(".selected").getAttribute("aria-label")).toBe("conv /features/features.2/second/Conv");
  await expectToVerify(page, "LiteRT");
});
