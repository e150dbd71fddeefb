import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { convert, inspect } from "../../src/bytes.js";
import { writableFormats } from "../../src/formats/registry.js";
import { example } from "../cli/command.js";

const model = readFileSync(example);
const dims = { time: 3, batch: 1 };

/** The files that `entry` loads at once, and those that it can reach at all. */
async function importsOf(entry: string) {
  const { metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    format: "esm",
    packages: "external",
    external: ["*?url"],
    metafile: true,
    write: false,
  });
  const eager = new Set([entry]);
  for (const file of eager) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) if (kind !== "dynamic-import") eager.add(path);
  }
  return { eager: [...eager], reached: Object.keys(metafile.inputs) };
}

test("the registry loads nothing but descriptors, and what they detect with", async () => {
  const { eager } = await importsOf("src/formats/registry.ts");
  const others = eager.filter((path) => !path.endsWith("/descriptor.ts"));
  expect(others).toEqual(["src/formats/registry.ts", "src/formats/tensorflow/outlines.ts"]);
});

test("the page's main thread reaches no format's code", async () => {
  const { reached } = await importsOf("web/main.ts");
  expect(reached).toContain("web/form/index.ts");
  expect(reached.filter((path) => /^src\/formats\/.*\//.test(path))).toEqual([]);
});

test.each(writableFormats)("each extension of $label names it, and its output is detected as it", async (format) => {
  for (const extension of format.extensions) {
    const { to, files } = await convert(model, { output: `.out/model.${extension}`, dims, verify: true });
    expect(to).toBe(format.name);
    const [main] = files.keys();
    expect(main).toBe([`.out/model.${extension}`, format.folder?.mainFile].filter(Boolean).join("/"));
  }
  const { files } = await convert(model, { to: format.name, dims });
  expect((await inspect(files)).format).toBe(format.name);
});

test("a conversion reports its phases in order, and its steps as text alone", async () => {
  const phases = [];
  const steps = [];
  const onProgress = (...args) => steps.push(args);
  await convert(model, { to: "onnx", dims, verify: true, onPhase: (phase) => phases.push(phase), onProgress });
  expect(phases).toEqual(["read", "optimize", "serialize", "verify"]);
  expect(steps[0]).toEqual(["Reading the ONNX model"]);
});
