/**
 * LiteRT's WebAssembly build makes each output's buffer before a call, at the size that it then knows. When the call gives
 * the output another size, it says nothing, and loses the values or writes past the buffer. So a file runs inside a
 * harness, in which the inputs have the sizes of the call, and each output `y` becomes three of a fixed size:
 *
 *   values = copy(concat(reshape(y, [-1]), padding)[:room])      shape = copy(SHAPE(y))      rank = copy(RANK(y))
 *
 * `copy(x)` is `SELECT(true, x, x)`, which LiteRT neither folds nor delegates, and so always writes to its buffer.
 *
 * The harness is a new root that stands before the file's own bytes and points into them, so every operator, option and
 * weight that runs is the file's.
 */
import { Decoder } from "../../formats/tflite/flatbuffer/decoder.js";
import { bulkAlignment, Encoder } from "../../formats/tflite/flatbuffer/encoder.js";
import { type Field, int32, table, type Unwritten, union, vector } from "../../formats/tflite/flatbuffer/fields.js";
import type { Entry } from "../../formats/tflite/read/signature.js";
import type { FileTensor } from "../../formats/tflite/schema/decode.js";
import {
  type OptionValues,
  operatorCodeEntry,
  optionsEntry,
  type TensorEntry,
} from "../../formats/tflite/schema/encode.js";
import * as tables from "../../formats/tflite/schema/model.js";
import { MAX_RANK } from "../../graph/limits.js";

/** The keys of the harness's signature. */
export const KEYS = {
  always: "true",
  input: (index: number) => `input ${index}`,
  padding: (index: number) => `padding ${index}`,
  values: (index: number) => `values ${index}`,
  shape: (index: number) => `shape ${index}`,
  rank: (index: number) => `rank ${index}`,
};

export interface HarnessSizes {
  readonly inputs: readonly (readonly number[])[];
  /** The elements to make room for in each output. */
  readonly room: readonly number[];
}

/** Read as the position of a table or vector in the file. Written by a function, as a link to one or as a new one. */
const place: Field<number, Unwritten> = { ...union, absent: 0, read: (decoder, at) => decoder.follow(at) };
const places = vector(place);

const root = table({ ...tables.model.fields, operatorCodes: places, subgraphs: places, buffers: places });
const subgraph = table({ ...tables.subGraph.fields, tensors: places, operators: places });

const ADDED_OPS = ["SELECT", "SHAPE", "RANK", "RESHAPE", "CONCATENATION", "SLICE"] as const;

function anew<In>(field: Field<unknown, In>, value: In): Unwritten {
  return (encoder, at) => field.write(encoder, at, value);
}

/** A subgraph's lists, as the harness adds to them. Each method gives the index of the new tensor. */
class Additions {
  /** The first is empty, since it would be buffer 0 in a file that has none. */
  readonly buffers = [anew(tables.buffer, {})];

  /** `first` has the indices at which the added op codes and buffers start. */
  constructor(
    readonly tensors: Unwritten[],
    readonly operators: Unwritten[],
    private readonly first: { opcode: number; buffer: number },
  ) {}

  tensor(entry: TensorEntry): number {
    return this.tensors.push(anew(tables.tensor, { hasRank: true, ...entry })) - 1;
  }

  /** An int32 vector of one element. */
  constant(value: number): number {
    const data: Unwritten = (encoder, at) => int32.write(encoder, encoder.vector(at, int32.size, 1), value);
    const buffer = this.first.buffer + this.buffers.push(anew(table({ data: place }), { data })) - 1;
    return this.tensor({ type: "INT32", shape: [1], buffer });
  }

  op<Name extends (typeof ADDED_OPS)[number]>(
    name: Name,
    options: OptionValues<Name>,
    inputs: number[],
    result: TensorEntry,
  ): number {
    const opcodeIndex = this.first.opcode + ADDED_OPS.indexOf(name);
    const output = this.tensor(result);
    this.operators.push(
      anew(tables.operator, { opcodeIndex, inputs, outputs: [output], ...optionsEntry(name, options) }),
    );
    return output;
  }
}

export class Harness {
  private readonly decoded: typeof tables.model.absent;
  private readonly placed: typeof root.absent;
  private readonly main: typeof subgraph.absent;

  constructor(
    private readonly file: Uint8Array,
    private readonly entry: Entry,
  ) {
    const read = (at: number, length: number) => file.subarray(at, at + length);
    const decoder = () => new Decoder({ name: "The model", size: file.length, read });
    this.decoded = tables.model.read(decoder(), 0);
    this.placed = root.read(decoder(), 0);
    this.main = table({ ...root.fields, subgraphs: vector(subgraph) }).read(decoder(), 0).subgraphs[entry.subgraph];
  }

  /** The file's own account of a tensor of the subgraph that runs. */
  declared(tensor: number): FileTensor {
    return this.decoded.subgraphs[this.entry.subgraph].tensors[tensor];
  }

  /** The parts of the whole file. The head's length does not depend on where it points, so a first one measures it. */
  around(sizes: HarnessSizes): Uint8Array[] {
    return [this.head(sizes, this.head(sizes, 2 ** 30).length), this.file];
  }

  /** `base` is where the file's own bytes will start. */
  private head(sizes: HarnessSizes, base: number): Uint8Array {
    const { decoded, placed, entry } = this;
    const kept = (position: number): Unwritten => {
      return (encoder, at) => encoder.link(at, base + position);
    };
    const { graph, constants, signature } = this.harnessed(sizes, kept);
    const buffers = decoded.buffers.map(({ offset, size }, index) =>
      offset > 1 ? anew(tables.buffer, { offset: base + offset, size }) : kept(placed.buffers[index]),
    );
    const addedCodes = ADDED_OPS.map((name) => anew(tables.operatorCode, operatorCodeEntry(name)));

    const encoder = new Encoder();
    encoder.put(encoder.reserve(8, 4) + 4, this.file.subarray(4, 8));
    root.write(encoder, 0, {
      version: decoded.version,
      operatorCodes: [...placed.operatorCodes.map(kept), ...addedCodes],
      subgraphs: placed.subgraphs.map(kept).with(entry.subgraph, anew(subgraph, graph)),
      buffers: [...buffers, ...constants],
      metadata: decoded.metadata,
      signatureDefs: [signature],
    });
    const length = encoder.reserve(0, bulkAlignment);
    return new Uint8Array(encoder.view.buffer, 0, length);
  }

  private harnessed(sizes: HarnessSizes, kept: (position: number) => Unwritten) {
    const { entry, main, placed } = this;
    const graph = new Additions(main.tensors.map(kept), main.operators.map(kept), {
      opcode: placed.operatorCodes.length,
      buffer: placed.buffers.length,
    });
    const inputs = entry.inputs.flatMap(({ tensor }, index) => {
      const name = KEYS.input(index);
      graph.tensors[tensor] = anew(tables.tensor, { ...this.alike(tensor), name, shape: sizes.inputs[index] });
      // LiteRT makes no buffer of no bytes, and an empty tensor needs none.
      return sizes.inputs[index].includes(0) ? [] : [{ name, tensorIndex: tensor }];
    });
    const addInput = (name: string, type: TensorEntry) => {
      const tensorIndex = graph.tensor({ ...type, name });
      inputs.push({ name, tensorIndex });
      return tensorIndex;
    };
    const always = addInput(KEYS.always, { type: "BOOL", shape: [] });
    const copy = (name: string, x: number, type: TensorEntry) => ({
      name,
      tensorIndex: graph.op("SELECT", {}, [always, x, x], { ...type, name }),
    });

    const dimensions = { type: "INT32", shape: [MAX_RANK] } as const;
    const outputs = entry.outputs.flatMap(({ tensor: y }, index) => {
      const room = sizes.room[index];
      const row = { ...this.alike(y), shape: [room] };
      const flat = graph.op("RESHAPE", { newShape: [-1] }, [y], row);
      const padded = graph.op("CONCATENATION", {}, [flat, addInput(KEYS.padding(index), row)], row);
      const values = graph.op("SLICE", {}, [padded, graph.constant(0), graph.constant(room)], row);
      return [
        copy(KEYS.values(index), values, row),
        copy(KEYS.shape(index), graph.op("SHAPE", { outType: "INT32" }, [y], dimensions), dimensions),
        copy(KEYS.rank(index), graph.op("RANK", {}, [y], dimensions), dimensions),
      ];
    });

    const { tensors, operators, buffers } = graph;
    const indices = (ports: typeof inputs) => ports.map((port) => port.tensorIndex);
    return {
      graph: { name: main.name, tensors, operators, inputs: indices(inputs), outputs: indices(outputs) },
      constants: buffers,
      signature: { signatureKey: "harness", subgraphIndex: entry.subgraph, inputs, outputs },
    };
  }

  /** The type of a tensor's elements. */
  private alike(tensor: number): TensorEntry {
    const { type, quantization } = this.declared(tensor);
    if (type === "UNKNOWN") throw new Error("An input or output has a type that LiteRT does not know");
    return { type, hasRank: true, quantization: quantization && { ...quantization, details: undefined } };
  }
}
