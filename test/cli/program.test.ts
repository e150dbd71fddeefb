import { expect, test } from "vitest";
import { readIniSection } from "../../src/cli/ini.js";
import { createProgram, expandAbbreviations } from "../../src/cli/program.js";

test("every command's help has an example", () => {
  const program = createProgram();
  for (const command of [program, ...program.commands]) {
    let help = "";
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toMatch(/Examples?:\n {2}tensorferry /);
  }
});

test("only the other converters' flags may be cut short", () => {
  const expand = (line: string) => expandAbbreviations(createProgram(), line.split(" ")).join(" ");
  expect(expand("tf2onnx --saved=a --sig b --output c --in d")).toBe(
    "tf2onnx --saved-model=a --signature_def b --output c --in d",
  );
  expect(expand("convert --unr")).toBe("convert --unr");
});

const section = (text: string) => Object.fromEntries(readIniSection(text, "s", ["a", "b"], "f.cfg"));

test("an INI file is read as Python reads it", () => {
  const text =
    "[DEFAULT]\r\nhome = C:\\m\r\nb=2\r\n; note\r\n[other]\r\na=0\r\n[s]\r\n a : %(home)s/100%% # x\r\n c=x,\r\n   y\r\n";
  expect(section(text)).toEqual({ a: "C:\\m/100% # x", b: "2", c: "x,\ny" });
  expect(() => section("[s]\na=1\na=2")).toThrow("line 3: the key a appears twice");
  expect(() => section("[s]\nunroll")).toThrow("line 2: expected key=value");
  expect(() => section("[t]")).toThrow("no [s] section");
  expect(() => section("[s]\na=%(a)s")).toThrow("cannot resolve");
});
