/** Valid files in unusual forms, and files that only look whole. */
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compress } from "snappyjs";
import { expect, test } from "vitest";
import { createChecksum } from "../../src/formats/tensorflow/bundle/checksum.js";
import { Cursor } from "../../src/formats/tensorflow/bundle/table.js";
import { convert, inspect } from "../../src/index.js";
import { example } from "../cli/command.js";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { expectSameAnswers } from "../harness/runtimes.js";

const original = scratch();
const { inputs, outputs } = await python("odd_files.dense", original);

function copy(folder = original) {
  const copied = scratch();
  cpSync(folder, copied, { recursive: true });
  return copied;
}

test.each([
  ["savedmodel", "model/saved_model.pb", 1],
  ["checkpoint", "model/model.meta", 0],
  ["graphdef", "frozen.pb", 0],
])("a %s whose fields come last to first", async (format, file, depth) => {
  const path = join(copy(), file);
  await python("odd_files.reorder", path, depth);
  const options = format === "savedmodel" ? {} : { inputs: ["x"], outputs: ["y"] };
  const { summary } = await expectSameAnswers(path, "onnx", [inputs], { expected: [outputs], options });
  expect(summary.from).toBe(format);
});

test("an ONNX file whose fields come last to first", async () => {
  const path = join(scratch(), "model");
  cpSync(example, path);
  await python("odd_files.reorder", path);
  expect((await inspect(path)).ops).toEqual((await inspect(example)).ops);
});

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);
const uint32 = (value: number) => [...new Uint8Array(Uint32Array.of(value).buffer)];

/** The index of a small checkpoint, which has one block of data, with every block packed. */
async function withSnappy(index: Uint8Array): Promise<Uint8Array> {
  const checksum = await createChecksum();
  const file: number[] = [];
  const addBlock = (content: Uint8Array) => {
    const packed = Uint8Array.of(...compress(content), 1);
    const handle = [...varint(file.length), ...varint(packed.length - 1)];
    file.push(...packed, ...uint32(checksum([packed])));
    return handle;
  };
  const noEntries = [...uint32(0), ...uint32(1)];
  const dataBytes = new Cursor(index.subarray(-48), "").varint() - 5;
  const data = addBlock(index.subarray(0, dataBytes));
  const meta = addBlock(Uint8Array.from(noEntries));
  const root = addBlock(Uint8Array.of(0, 1, data.length, 255, ...data, ...noEntries));
  const handles = [...meta, ...root];
  return Uint8Array.of(...file, ...handles, ...new Uint8Array(40 - handles.length), ...index.subarray(-8));
}

test("a checkpoint's index that is packed with Snappy", async () => {
  const model = join(copy(), "model");
  const index = join(model, "variables/variables.index");
  writeFileSync(index, await withSnappy(readFileSync(index)));
  await expectSameAnswers(model, "onnx", [inputs], { expected: [outputs] });
});

const withAssets = await python("odd_files.with_assets", scratch());

test.each([
  "saved_model.pb",
  "variables/variables.index",
  "variables/variables.data-00000-of-00001",
  "assets/words.txt",
])("a Git LFS pointer in place of %s is named", async (file) => {
  const model = copy(withAssets);
  writeFileSync(
    join(model, file),
    `version https://git-lfs.github.com/spec/v1\noid sha256:${"0".repeat(64)}\nsize 9\n`,
  );
  await expect(convert(model, { output: `${scratch()}/m.onnx` })).rejects.toThrow(
    new RegExp(`${file}"? is a Git LFS pointer`),
  );
});
