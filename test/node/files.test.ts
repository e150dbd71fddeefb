import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { savedModel } from "../../src/formats/tensorflow/descriptor.js";
import { OutputError, UsageError } from "../../src/graph/errors.js";
import { openModel } from "../../src/node/open-model.js";
import { destination, writeOutput } from "../../src/node/write-output.js";
import { example } from "../cli/command.js";
import { scratch } from "../harness/files.js";

function folderWith(files: Record<string, string | Uint8Array>): string {
  const folder = scratch();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

function contents(folder: string): Record<string, string> {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, "utf8")]));
}

const file = (path: string, text = "new") => ({ path, chunks: [Buffer.from(text)] });

describe("reading", () => {
  const model = readFileSync(example);

  test("no link leads out of the model's folder", async () => {
    const root = folderWith({ "model/m.onnx": model, "model/real": "in", "other/weights": "out" });
    symlinkSync("real", join(root, "model/near"));
    symlinkSync("../other/weights", join(root, "model/far"));
    symlinkSync("../other", join(root, "model/assets"));
    const { folder } = (await openModel(join(root, "model/m.onnx"), {})).file.source;
    expect(String(Buffer.from(folder.read("near")))).toBe("in");
    for (const path of ["far", "assets/weights", "../other/weights", join(root, "other/weights")]) {
      expect(() => folder.read(path)).toThrow("outside the model's folder");
    }
  });

  test("a download cache, whose files all link to one store, is a folder", async () => {
    const root = folderWith({ "blobs/1": model, "blobs/2": "weights", "snapshot/readme": "" });
    symlinkSync("../blobs/1", join(root, "snapshot/m.onnx"));
    symlinkSync("../blobs/2", join(root, "snapshot/m.data"));
    expect((await openModel(join(root, "snapshot/m.onnx"), {})).file.source.folder.size("m.data")).toBe(7);
  });

  test("a range is checked before anything is allocated", async () => {
    const { folder } = (await openModel(join(folderWith({ "m.onnx": model, data: "abcdef" }), "m.onnx"), {})).file
      .source;
    expect(String(Buffer.from(folder.read("data", 2, 3)))).toBe("cde");
    expect(() => folder.read("data", 0, 2 ** 40)).toThrow("cut off");
    expect(() => folder.read("absent")).toThrow("missing");
  });

  test("a mistyped name gets a suggestion", async () => {
    await expect(openModel(join(folderWith({ "model.onnx": model }), "modle.onnx"), {})).rejects.toThrow(
      '"model.onnx"?',
    );
  });
});

describe("writing", () => {
  const old = { "m.onnx": "old", "m.onnx.data": "old" };

  test("a file and its side file are replaced together", async () => {
    const root = folderWith(old);
    await writeOutput(destination(join(root, "m.onnx"), []), [file("m.onnx"), file("m.onnx.data")], []);
    expect(contents(root)).toEqual({ "m.onnx": "new", "m.onnx.data": "new" });
  });

  test("a failure or an abort half-way leaves the old files, and nothing else", async () => {
    const root = folderWith(old);
    const interrupt = new AbortController();
    const full = Object.assign(new Error(), { errno: -28 });
    const write = (stop: () => void) => {
      function* chunks() {
        yield new Uint8Array(3e6);
        stop();
        yield new Uint8Array(1);
      }
      const files = [file("m.onnx"), { path: "m.onnx.data", chunks: chunks() }];
      return writeOutput(destination(join(root, "m.onnx"), []), files, [], interrupt.signal);
    };
    const fail = () => {
      throw full;
    };
    await expect(write(fail)).rejects.toEqual(new OutputError(`Cannot write ${root}/m.onnx: no space left on device`));
    await expect(write(() => interrupt.abort())).rejects.toMatchObject({ name: "AbortError" });
    expect(contents(root)).toEqual(old);
    expect(readdirSync(root)).toEqual(Object.keys(old));
  });

  test("a SavedModel replaces the files of an old one, and none of the user's", async () => {
    const mine = { "s/notes": "mine", "s/assets/labels.txt": "mine", "s/variables/backup.index": "mine" };
    const root = folderWith({
      ...mine,
      "s/saved_model.pb": "old",
      "s/variables/variables.index": "old",
      "s/variables/variables.data-00001-of-00002": "old",
      "s/assets.extra/tensorferry_metadata.json": "old",
      "s/fingerprint.pb": "old",
    });
    const files = [file("s/saved_model.pb"), file("s/variables/variables.index")];
    await writeOutput(destination(join(root, "s"), [], savedModel), files, []);
    expect(contents(root)).toEqual({ ...mine, "s/saved_model.pb": "new", "s/variables/variables.index": "new" });
  });

  test("nothing is written through a link to another model's weights", async () => {
    const root = folderWith({ "s/saved_model.pb": "old", "other/variables.index": "other" });
    symlinkSync("../other", join(root, "s/variables"));
    const files = [file("s/saved_model.pb"), file("s/variables/variables.index")];
    await writeOutput(destination(join(root, "s"), [], savedModel), files, []);
    expect(contents(root)).toMatchObject({ "other/variables.index": "other", "s/variables/variables.index": "new" });
  });

  test("a replaced file keeps its mode", async () => {
    const root = folderWith(old);
    chmodSync(join(root, "m.onnx"), 0o600);
    chmodSync(join(root, "m.onnx.data"), 0o440);
    await writeOutput(destination(join(root, "m.onnx"), []), [file("m.onnx"), file("m.onnx.data")], []);
    expect(Object.keys(old).map((name) => statSync(join(root, name)).mode & 0o777)).toEqual([0o600, 0o440]);
  });

  test("the hidden folder of a run that has died is removed, unless it holds an old output", async () => {
    const { pid: dead } = spawnSync(process.execPath, ["--version"]);
    const hidden = (pid, host, suffix) => `.tensorferry-${pid}@${encodeURIComponent(host)}-${suffix}`;
    const kept = {
      [`${hidden(process.ppid, hostname(), "living")}/new/m.onnx`]: "half",
      [`${hidden(dead, "elsewhere", "remote")}/new/m.onnx`]: "half",
      [`${hidden(dead, hostname(), "moving")}/old/m.onnx.data`]: "old",
      ".tensorferry-settings/notes": "mine",
    };
    const root = folderWith({ ...kept, [`${hidden(dead, hostname(), "killed")}/new/m.onnx`]: "half" });
    await writeOutput(destination(join(root, "m.onnx"), []), [file("m.onnx")], []);
    expect(contents(root)).toEqual({ ...kept, "m.onnx": "new" });
  });

  test("no other folder is replaced", () => {
    const root = folderWith({ "photos/cat": "mine" });
    expect(() => destination(join(root, "photos"), [], savedModel)).toThrow("not a SavedModel");
    expect(() => destination(join(root, "photos"), [])).toThrow(UsageError);
    expect(() => destination(join(root, "photos/cat"), [], savedModel)).toThrow(UsageError);
  });

  test("no input is replaced, under any name", async () => {
    const root = folderWith({ "a.onnx": "input", "b.onnx.data": "input" });
    const inputs = [join(root, "a.onnx"), join(root, "b.onnx.data")];
    symlinkSync("a.onnx", join(root, "link"));
    expect(() => destination(join(root, "link"), inputs)).toThrow("overwrite the input");
    const writing = writeOutput(
      destination(join(root, "b.onnx"), inputs),
      [file("b.onnx"), file("b.onnx.data")],
      inputs,
    );
    await expect(writing).rejects.toThrow("overwrite the input");
    expect(contents(root)).toEqual({ "a.onnx": "input", "b.onnx.data": "input" });
  });
});
