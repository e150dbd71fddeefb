import { Decoder, type Ranges } from "../flatbuffer/decoder.js";
import type { Decoded, Fields, Table } from "../flatbuffer/fields.js";
import { type Builtin, builtins, type OptionFields } from "./builtins.js";
import * as tables from "./model.js";

export type FileTensor = typeof tables.tensor.absent;
export type FileOperator = typeof tables.operator.absent;
export type FileSubGraph = typeof tables.subGraph.absent;
export type FileOperatorCode = typeof tables.operatorCode.absent;
export type FileSignature = typeof tables.signatureDef.absent;

export interface ModelFile extends Omit<typeof tables.model.absent, "buffers"> {
  /** `TFL3` or `CIR0`. */
  readonly identifier: string;
  /** The bytes of a buffer, in whichever form the file holds them. */
  buffer(index: number): Uint8Array;
  /** The number of those bytes, without reading them. */
  bufferSize(index: number): number;
  /** The options of an operator that is a `name`, with the schema's defaults for what is left out. */
  options<Name extends Builtin>(operator: FileOperator, name: Name): Decoded<OptionFields<Name>>;
  /** The error to throw for anything else that is wrong with the file. */
  damaged(reason: string): Error;
}

const builtinsByCode = new Map<number, Builtin>(
  Object.entries(builtins).map(([name, [code]]) => [code, name as Builtin]),
);

/** Old files set only the one-byte code; in new ones it stops at 127. Circle's own codes are negative in both. */
export function codeOf({ builtinCode, deprecatedBuiltinCode }: FileOperatorCode): number {
  return builtinCode === 0 ? deprecatedBuiltinCode : builtinCode;
}

/** The op's name, or `undefined` for a code from a newer schema. */
export const builtinOf = (code: FileOperatorCode) => builtinsByCode.get(codeOf(code));

/** What the name of a custom op starts with, if it is one of TensorFlow's own. */
export const FLEX = "Flex";

export const hasFlexOps = ({ operatorCodes }: ModelFile): boolean =>
  operatorCodes.some(({ customCode }) => customCode.startsWith(FLEX));

/** Decodes a TFLite or Circle file. Every index of a tensor, buffer, op code or signature's subgraph is in range. */
export function decodeModel(file: Ranges): ModelFile {
  const decoder = new Decoder(file);
  const identifier = String.fromCharCode(...decoder.bytes(4, 4));
  const model = tables.model.read(decoder, 0);
  checkIndices(decoder, model);
  const locate = (index: number) => {
    const { data, offset, size } = model.buffers[index] ?? tables.buffer.absent;
    if (size < 0) throw decoder.damaged(`buffer ${index} has the size ${size}`);
    // An offset of 1 is the placeholder that TensorFlow leaves in a buffer without data.
    const isInline = offset === 0 || offset === 1;
    return isInline ? { size: data.length, read: () => data } : { size, read: () => decoder.bytes(offset, size) };
  };
  return {
    ...model,
    identifier,
    buffer: (index) => locate(index).read(),
    bufferSize: (index) => locate(index).size,
    options<Name extends Builtin>(operator: FileOperator, name: Name) {
      const options = builtins[name][1];
      const type = options.union === 1 ? operator.builtinOptionsType : operator.builtinOptions2Type;
      const read = options.union === 1 ? operator.builtinOptions : operator.builtinOptions2;
      // Runtimes take the defaults when the table is of another type.
      const values = type === options.type ? read(options as Table<Fields>) : options.absent;
      return values as Decoded<OptionFields<Name>>;
    },
    damaged: (reason) => decoder.damaged(reason),
  };
}

function checkIndices(decoder: Decoder, model: typeof tables.model.absent): void {
  const check = (what: string, index: number, count: number) => {
    if (index < 0 || index >= count) throw decoder.damaged(`it refers to ${what} ${index}, and has ${count}`);
  };
  if (model.subgraphs.length === 0) throw decoder.damaged("it has no graph");
  for (const { tensors, inputs, outputs, operators } of model.subgraphs) {
    // Buffer 0 means no data, even in a file that has no buffers.
    for (const { buffer } of tensors) if (buffer !== 0) check("buffer", buffer, model.buffers.length);
    for (const index of [...inputs, ...outputs]) check("tensor", index, tensors.length);
    for (const operator of operators) {
      check("op code", operator.opcodeIndex, model.operatorCodes.length);
      for (const index of operator.inputs) if (index !== -1) check("tensor", index, tensors.length);
      for (const index of [...operator.outputs, ...operator.intermediates]) check("tensor", index, tensors.length);
    }
  }
  for (const { subgraphIndex, inputs, outputs } of model.signatureDefs) {
    check("subgraph", subgraphIndex, model.subgraphs.length);
    const { tensors } = model.subgraphs[subgraphIndex];
    for (const { tensorIndex } of [...inputs, ...outputs]) check("tensor", tensorIndex, tensors.length);
  }
}
