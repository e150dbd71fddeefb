import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { writableFormats } from "../../src/formats/registry.js";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { useSite } from "./browser.js";
import {
  choose,
  complaintAfter,
  convertTo,
  expectSameAsCommand,
  find,
  folderWithExample,
  press,
  succeed,
} from "./steps.js";

const site = useSite();

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

const withData = (folder: string) => python("web_models.residual", join(folder, "net", "net.onnx"), 2, 16, "net.data");

test("the first screen names each output format", async () => {
  const text = await (await site.open()).locator("#drop").textContent();
  for (const { label } of writableFormats) expect(text.split(" in; ")[1]).toContain(label);
});

test.each([
  ["an ONNX file and its data", "net", withData],
  ["a numbered version", "model", (root) => python("web_models.saved_model", join(root, "model/1"), "serving_default")],
])("a folder or a zip with %s opens as in the command", async (_, name, save) => {
  const [page, root] = [await site.open(), scratch()];
  await save(root);
  const entries = filesIn(root).map((path) => [path.slice(root.length + 1), readFileSync(path)]);
  writeFileSync(join(root, "packed.zip"), zipSync(Object.fromEntries(entries)));
  for (const [path, input] of [
    [name, "#folder"],
    ["packed.zip", "#files"],
  ]) {
    await choose(page, join(root, path), input);
    await convertTo(page, "TFLite");
    await expectSameAsCommand(page, root);
  }
});

test("an ONNX file alone asks for its data, which can be added", async () => {
  const [page, path] = [await site.open(), await withData(scratch())];
  expect(await complaintAfter(page, () => page.setInputFiles("#files", path))).toContain('"net.data"');
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, "Add files")]);
  await succeed(page, () => chooser.setFiles(join(dirname(path), "net.data")));
  await convertTo(page, "TFLite");
  expect((await expectSameAsCommand(page, dirname(path))).name).toBe("net.tflite");
});

test("a SavedModel with two signatures and no default has a picker", async () => {
  const [page, root] = [await site.open(), scratch()];
  await choose(page, await python("web_models.saved_model", join(root, "two"), "encode", "decode"), "#folder");
  expect(await page.locator("#model").textContent()).toContain("decode_result");
  await succeed(page, () => page.getByLabel("Signature").selectOption("encode"));
  expect(await page.locator("#model").textContent()).toContain("encode_result");
  await find(page, "my_kernel");
  expect(await page.locator(".selected.layer").count()).toBe(1);
  await convertTo(page, "ONNX");
  expect((await expectSameAsCommand(page, root)).line).toContain("--signature encode");
});

test("the loose files of a SavedModel are named after the model, with a command that works", async () => {
  const page = await site.open();
  const folder = await python("web_models.saved_model", join(scratch(), "model"), "serving_default");
  await page.setInputFiles("#files", filesIn(folder).sort());
  await page.locator("#workspace").waitFor();
  await convertTo(page, "ONNX");
  expect((await expectSameAsCommand(page, folder)).name).toBe("saved_model.onnx");
});

test("a name in any script is kept", async () => {
  const page = await site.open();
  await page.setInputFiles("#files", { name: "模型.onnx", mimeType: "", buffer: readFileSync("examples/lstm.onnx") });
  await convertTo(page, "TFLite");
  expect(await page.getByRole("link", { name: "Download" }).getAttribute("download")).toBe("模型.tflite");
});

test("a file that has changed on disk is named", async () => {
  const [page, path] = [await site.open(), join(folderWithExample(), "lstm.onnx")];
  await choose(page, path);
  appendFileSync(path, "changed");
  expect(await complaintAfter(page, () => press(page, "Convert"))).toMatch(/^lstm.onnx has changed on disk/);
});
