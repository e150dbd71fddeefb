import { readFileSync } from "node:fs";
import { gzipSync, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { detect } from "../../src/formats/detect.js";
import { memoryFolder, normalizePath } from "../../src/formats/folder.js";
import { openZip } from "../../src/formats/zip.js";
import { InvalidModelError } from "../../src/graph/errors.js";
import { example } from "../cli/command.js";

const bytes = (text: string) => Uint8Array.from(text, (character) => character.charCodeAt(0));
const onnx = readFileSync(example);
const savedModel = bytes('\x08\x01\x12\x09\n\x07"\x05serve');
const inFile = (content: Uint8Array) => detect(memoryFolder([["m", content]]), "m", "m");
const inFolder = (files: Record<string, Uint8Array>) => detect(memoryFolder(Object.entries(files)), undefined, "m");

describe("a model's format comes from its content", () => {
  test.each([
    ["onnx", onnx],
    ["savedmodel", savedModel],
    ["savedmodel", zipSync({ "export/saved_model.pb": savedModel, "__MACOSX/._export": bytes("x") })],
    ["graphdef", bytes("\n\x0a\n\x01x\x12\x05Const")],
    ["checkpoint", bytes('\n\x07"\x05train\x12\0')],
    ["keras", bytes("\x89HDF\r\n\x1a\n")],
    ["keras", zipSync({ "config.json": bytes("{}"), "model.weights.h5": bytes("") })],
    ["tflite", bytes("\x1c\0\0\0TFL3")],
    ["circle", bytes("\x1c\0\0\0CIR0")],
  ])("%s", async (format, content) => expect((await inFile(content)).format).toBe(format));

  test.each([
    ["is empty", bytes("")],
    ["is cut off", onnx.subarray(0, 9000)],
    ["git lfs pull", bytes("version https://git-lfs.github.com/spec/v1\noid sha256:0\n")],
    ["a web page", bytes("\n\n<!DOCTYPE html>")],
    ["gzip", gzipSync(onnx)],
    ["torch.onnx.export", zipSync({ "archive/data.pkl": bytes("\x80\x02") })],
    [".pt2 program", zipSync({ "m/archive_format": bytes("pt2"), "m/models/model.json": bytes("{}") })],
    [".pt2 program", zipSync({ "serialized_exported_program.json": bytes("{}"), "serialized_state_dict.pt": onnx })],
    ["folder of weights", zipSync({ "config.json": bytes("{}"), "model.safetensors": bytes("x") })],
    ["OpenVINO", bytes('<?xml version="1.0"?>\n<net name="m">')],
    ["TensorFlow.js", bytes('{"format": "graph-model", "modelTopology": {}}')],
    ["ExecuTorch", bytes("\x20\0\0\0ET12")],
    ["text protobuf", bytes('node {\n  name: "x"')],
    ["cut-off zip", zipSync({ "saved_model.pb": savedModel }).subarray(0, 60)],
    ["is not an ONNX", bytes("\x89PNG\r\n")],
    ["is not an ONNX", bytes("\n\n\nsome notes")],
  ])("the error says: %s", async (message, content) => {
    await expect(inFile(content)).rejects.toThrow(InvalidModelError);
    await expect(inFile(content)).rejects.toThrow(message);
  });

  test("a model is found inside the folders that an archive wraps around it", async () => {
    expect((await inFile(zipSync({ "download/model/1/saved_model.pb": savedModel }))).format).toBe("savedmodel");
    expect((await inFolder({ "model/a.onnx": onnx, "model/a.onnx.data": onnx })).file).toBe("a.onnx");
  });

  test("a folder has to hold one model", async () => {
    expect((await inFolder({ "a.onnx": onnx, "a.onnx.data": onnx })).file).toBe("a.onnx");
    expect((await inFolder({ "1/saved_model.pb": savedModel })).folder.size("saved_model.pb")).toBe(savedModel.length);
    await expect(inFolder({ "1/saved_model.pb": savedModel, "2/saved_model.pb": savedModel })).rejects.toThrow("1, 2");
    await expect(inFolder({ "notes.txt": onnx })).rejects.toThrow("no saved_model.pb");
  });
});

test("a path stays in its folder", () => {
  expect(normalizePath("./a//b/../c")).toBe("a/c");
  for (const path of ["../a", "a/../../b", "/a", "C:\\a", "..\\a", "a\0"])
    expect(() => normalizePath(path)).toThrow("outside");
});

describe("an archive", () => {
  test("with a changed byte is refused", async () => {
    const archive = zipSync({ weights: new Uint8Array(100) }, { level: 0 });
    archive[80] = 1;
    const folder = await openZip(archive, "a");
    expect(() => folder.read("weights")).toThrow("damaged");
  });

  test("that claims a huge size is refused before it is unpacked", async () => {
    const archive = zipSync({ weights: new Uint8Array(100) });
    const view = new DataView(archive.buffer);
    view.setUint32(view.getUint32(archive.length - 6, true) + 24, 2 ** 31, true);
    await expect(openZip(archive, "a")).rejects.toThrow("limit");
  });
});
