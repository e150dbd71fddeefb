import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, readdirSync, readFileSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import * as bytes from "../../src/bytes.js";
import { scratch } from "../harness/files.js";
import { example, main, tensorferry } from "./command.js";

/** A folder that holds the example as m.onnx, and an old output as old.tflite. */
function workspace() {
  const cwd = scratch();
  copyFileSync(example, join(cwd, "m.onnx"));
  writeFileSync(join(cwd, "old.tflite"), "old");
  const expectUntouched = () => {
    expect(readFileSync(join(cwd, "old.tflite"), "utf8")).toBe("old");
    expect(readFileSync(join(cwd, "m.onnx"))).toEqual(readFileSync(example));
    expect(readdirSync(cwd).filter((name) => name.startsWith("."))).toEqual([]);
  };
  return { cwd, expectUntouched, run: (line: string) => tensorferry(line.split(" "), { cwd }) };
}

/** The example, with each `from` replaced by text of the same length. */
const edited = (from: string, to: string) =>
  Buffer.from(readFileSync(example, "latin1").replaceAll(from, to), "latin1");

describe("convert", () => {
  test("prints a plain summary in a pipe, and writes what the library on bytes gives", async () => {
    const { cwd, run } = workspace();
    const { status, stdout, stderr } = run("convert m.onnx -o new/m.tflite --dim batch=2");
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    expect(stdout).toMatch(/^Converted .*\n +input +features +float32\[time, 2, 8\]\n +output +scores/);
    const { files } = await bytes.convert(readFileSync(example), { to: "tflite", dims: { batch: 2 } });
    expect(new Uint8Array(readFileSync(join(cwd, "new/m.tflite")))).toEqual(files.get("model.tflite"));
  });

  test.each([
    [2, "convert m.onnx -o old.tflite --unrol", "Did you mean --unroll?"],
    [2, "convert m.onnx -o m.tflit", 'did you mean "tflite"?'],
    [2, "convert m.onnx -o old.tflite --dim bacth=1", 'did you mean "batch"?'],
    [2, "convert m.onnx -o old.tflite --opset 13", "only to ONNX"],
    [2, "convert m.onnx -o ./m.onnx", "overwrite the input"],
    [1, "convert n.onnx -o old.tflite", "does not exist"],
    [1, "convert m.onnx -o old.tflite --weights float16 --verify --interpreter --tolerance 1e-12", "not written"],
  ])("exits with %i on `%s`", (code, line, message) => {
    const { run, expectUntouched } = workspace();
    const { status, stderr } = run(line);
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(status).toBe(code);
    expectUntouched();
  });

  test("gives a refusal's blockers as JSON", () => {
    const { cwd, run } = workspace();
    writeFileSync(join(cwd, "odd.onnx"), edited("Transpose", "Teleport\x1b"));
    const { status, stdout, stderr } = run("convert odd.onnx -o old.tflite --json");
    expect(status).toBe(1);
    expect(JSON.parse(stdout).error).toMatchObject({
      name: "UnsupportedError",
      blockers: [{ op: "Teleport\x1b" }, {}],
    });
    expect(stderr).toContain("Teleport\\u001b (2 nodes");
  });

  test.runIf(process.platform !== "win32")("loses nothing when the file cannot grow, as on a full disk", () => {
    const { cwd, expectUntouched } = workspace();
    const line = `trap '' XFSZ; ulimit -f 8; exec "$0" "$1" convert m.onnx -o old.tflite`;
    const { status, stderr } = spawnSync("sh", ["-c", line, process.execPath, main()], { cwd, encoding: "utf8" });
    expect({ status, stderr }).toEqual({ status: 1, stderr: "error: Cannot write old.tflite: file too large\n" });
    expectUntouched();
  });

  test("leaves either the old output or the new one on Ctrl-C, and nothing else", async () => {
    const { cwd, expectUntouched } = workspace();
    const child = spawn(process.execPath, [main(), "convert", "m.onnx", "-o", "old.tflite"], { cwd });
    const watcher = watch(cwd, () => child.kill("SIGINT"));
    watcher.once("change", () => watcher.close());
    const [status] = await once(child, "exit");
    // The signal is sent as the hidden folder appears, and may come too late.
    if (status === 130) expectUntouched();
    else expect(readFileSync(join(cwd, "old.tflite"), "latin1").slice(4, 8)).toBe("TFL3");
    expect(readdirSync(cwd)).toEqual(["m.onnx", "old.tflite"]);
  });
});

test("names from a model put no control code on the terminal", () => {
  const { cwd, run } = workspace();
  writeFileSync(join(cwd, "odd.onnx"), edited("features", "\x1b[2J\r\x07\xc2\x9b"));
  for (const line of ["inspect odd.onnx --graph", "inspect odd.onnx --json", "run odd.onnx"]) {
    const { stdout, stderr } = run(line);
    expect(stdout + stderr).toContain("\\u001b[2J");
    expect((stdout + stderr).replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  }
});

test("run saves its outputs, and reads JSON as editors save it", () => {
  const { cwd, run } = workspace();
  writeFileSync(join(cwd, "in.json"), `\ufeff{\r\n"features": [[[1, 2, 3, 4, 5, 6, 7, 8]]]\r\n}`);
  const { outputs } = JSON.parse(run("run m.onnx in.json -o out.npz --json --interpreter").stdout);
  expect(outputs.scores).toMatchObject({ dtype: "float32", shape: [1, 1, 4], data: [[{ length: 4 }]] });
  expect(existsSync(join(cwd, "out.npz"))).toBe(true);
});

test("the library on bytes bundles for a browser", async () => {
  const { errors } = await build({
    entryPoints: ["src/bytes.ts"],
    bundle: true,
    platform: "browser",
    format: "esm",
    write: false,
  });
  expect(errors).toEqual([]);
});
