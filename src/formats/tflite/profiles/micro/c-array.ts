/** A model as C++ source: the array, and a header with what a program needs to run it. */
import { UsageError } from "../../../../graph/errors.js";
import type { Embedder } from "../../../descriptor.js";
import type { FirmwareNeeds } from "../../../format.js";

const BANNER = "// Written by tensorferry.";
const BYTES_PER_LINE = 16;
const LINES_PER_CHUNK = 4096;

const HEX = Array.from({ length: 256 }, (_, byte) => `0x${byte.toString(16).padStart(2, "0")},`);

const encode = (lines: readonly string[]) => new TextEncoder().encode(`${lines.join("\n")}\n`);

function identifierOf(stem: string): string {
  const word = stem.replace(/\W/g, "_");
  return /^[a-z]/i.test(word) ? word : `model_${word}`;
}

function header(name: string, { register, arenaBytes }: FirmwareNeeds): string[] {
  return [
    BANNER,
    "#pragma once",
    "",
    "#include <stddef.h>",
    "",
    `extern const unsigned char ${name}_data[];`,
    `extern const size_t ${name}_size;`,
    "",
    "// An estimate. MicroInterpreter::arena_used_bytes() gives the true figure on the device.",
    `constexpr size_t ${name}_arena_size = ${arenaBytes};`,
    `constexpr unsigned int ${name}_op_count = ${register.length};`,
    "",
    `// Takes a tflite::MicroMutableOpResolver<${name}_op_count>.`,
    "template <typename Resolver>",
    `void ${name}_register_ops(Resolver& resolver) {`,
    ...register.map((method) => `  resolver.${method}();`),
    "}",
  ];
}

function* source(name: string, headerName: string, model: Uint8Array): Generator<Uint8Array> {
  yield encode([BANNER, `#include "${headerName}"`, "", `alignas(16) const unsigned char ${name}_data[] = {`]);
  const chunkBytes = BYTES_PER_LINE * LINES_PER_CHUNK;
  for (let start = 0; start < model.length; start += chunkBytes) {
    const lines: string[] = [];
    for (let at = start; at < Math.min(start + chunkBytes, model.length); at += BYTES_PER_LINE) {
      lines.push(`  ${Array.from(model.subarray(at, at + BYTES_PER_LINE), (byte) => HEX[byte]).join(" ")}`);
    }
    yield encode(lines);
  }
  yield encode(["};", `const size_t ${name}_size = sizeof(${name}_data);`]);
}

export const asCArray: Embedder = (path, model, needs) => {
  const stem = path.slice(0, path.lastIndexOf("."));
  if (/["\\\p{Cc}]/u.test(stem))
    throw new UsageError("A name with quotes or control codes cannot stand in an #include");
  const name = identifierOf(stem);
  const headerName = `${stem}.h`;
  return [
    { path, chunks: source(name, headerName, model) },
    {
      path: headerName,
      chunks: [encode(header(name, needs))],
      mayReplace: (old) => new TextDecoder().decode(old).startsWith(BANNER),
    },
  ];
};
