import { expect, test } from "vitest";
import { LINE_NUMBER, readVocabulary, WHOLE_LINE } from "../../../src/formats/tensorflow/read/features/vocabulary.js";

const WORDS = { key: { index: WHOLE_LINE, dtype: "string" }, value: { index: LINE_NUMBER, dtype: "int64" } };
const PAIRS = { key: { index: 0, dtype: "int64" }, value: { index: 1, dtype: "float32" } };

function read(content: string | Uint8Array, layout: object) {
  const { keys, values } = readVocabulary(Buffer.from(content), "words.txt", {
    delimiter: ",",
    size: -1,
    offset: 0n,
    ...layout,
  });
  return [...new Map(Array.from(keys.data, (key, i) => [key, values.data[i]]))];
}

test.each([
  [
    "a\r\nb\rc\r",
    WORDS,
    [
      ["a", 0n],
      ["b\rc", 1n],
    ],
  ],
  [
    '\ufeffa\n "b" \n',
    WORDS,
    [
      ["\ufeffa", 0n],
      [' "b" ', 1n],
    ],
  ],
  [
    "a\nb\n\n",
    { ...WORDS, size: 2, offset: 5n },
    [
      ["a", 5n],
      ["b", 6n],
    ],
  ],
  [
    " +9007199254740993 ,-.5e1,x\n-1,Inf\n-1,inf",
    PAIRS,
    [
      [2n ** 53n + 1n, -5],
      [-1n, Infinity],
    ],
  ],
])("reads %j", (content, layout, entries) => {
  expect(read(content, layout)).toEqual(entries);
});

test.each([
  ["a\n\nb", WORDS, "Line 2 of the vocabulary words.txt is empty"],
  ["a\nb\na", WORDS, 'Line 3 of the vocabulary words.txt repeats the key "a"'],
  ["", WORDS, "has 0 lines"],
  ["a", { ...WORDS, size: 2 }, "has 1 lines, but its table needs 2"],
  ["1;2", { ...PAIRS, key: WORDS.key }, 'needs 2 columns with ","'],
  ["1.0,2", PAIRS, '"1.0", which is no int64'],
  ["9223372036854775808,2", PAIRS, "which is no int64"],
  ["1,", PAIRS, '"", which is no float32'],
  [Uint8Array.of(0x62, 0x6c, 0xe5), WORDS, "is not UTF-8"],
])("rejects %j", (content, layout, message) => {
  expect(() => read(content, layout)).toThrow(message);
});
