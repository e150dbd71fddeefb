/**
 * LiteRT's WebAssembly build makes each output's buffer before a call, at the size that it then knows, and says nothing
 * when the call puts the result elsewhere or gives it another shape. So a file runs inside a harness:
 *
 *   y   →   copy(y), copy(SHAPE(y)), copy(RANK(y))        copy(x) = SELECT(true, x, x)
 *
 * `SELECT` writes to the buffer that it is given, and fails if that is too small. The inputs get the sizes of the call.
 *
 * The harness is a new root that stands before the file's own bytes and points into them, so every operator, option and
 * weight that runs is the file's.
 */
import { Decoder } from "../../formats/tflite/flatbuffer/decoder.js";
import { bulkAlignment, Encoder } from "../../formats/tflite/flatbuffer/encoder.js";
import { type Field, table, type Unwritten, union, vector } from "../../formats/tflite/flatbuffer/fields.js";
import type { Entry } from "../../formats/tflite/read/signature.js";
import type { FileTensor } from "../../formats/tflite/schema/decode.js";
import { operatorCodeEntry, optionsEntry, type TensorEntry } from "../../formats/tflite/schema/encode.js";
import * as tables from "../../formats/tflite/schema/model.js";
import { MAX_RANK } from "../../graph/limits.js";

/** The keys of the harness's signature. */
export const KEYS = {
  always: "true",
  input: (index: number) => `input ${index}`,
  values: (index: number) => `values ${index}`,
  shape: (index: number) => `shape ${index}`,
  rank: (index: number) => `rank ${index}`,
};

export interface HarnessSizes {
  readonly inputs: readonly (readonly number[])[];
  /** The elements to make room for in each output. Without it, the harness gives only their shapes. */
  readonly room?: readonly number[];
}

/** Read as the position of a table or vector in the file. Written by a function, as a link to one or as a new one. */
const place: Field<number, Unwritten> = { ...union, absent: 0, read: (decoder, at) => decoder.follow(at) };
const places = vector(place);

const root = table({ ...tables.model.fields, operatorCodes: places, subgraphs: places, buffers: places });
const subgraph = table({ ...tables.subGraph.fields, tensors: places, operators: places });

const ADDED_OPS = ["SELECT", "SHAPE", "RANK"] as const;

function anew<In>(field: Field<unknown, In>, value: In): Unwritten {
  return (encoder, at) => field.write(encoder, at, value);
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
    const { graph, signature } = this.harnessed(sizes, kept);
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
      buffers,
      metadata: decoded.metadata,
      signatureDefs: [signature],
    });
    const length = encoder.reserve(0, bulkAlignment);
    return new Uint8Array(encoder.view.buffer, 0, length);
  }

  private harnessed({ inputs: shapes, room }: HarnessSizes, kept: (position: number) => Unwritten) {
    const { entry, main } = this;
    const tensors = main.tensors.map(kept);
    const operators = main.operators.map(kept);
    const addTensor = (tensor: TensorEntry) => tensors.push(anew(tables.tensor, { hasRank: true, ...tensor })) - 1;
    const addOp = (name: (typeof ADDED_OPS)[number], inputs: number[], result: TensorEntry) => {
      const opcodeIndex = this.placed.operatorCodes.length + ADDED_OPS.indexOf(name);
      const options = name === "SHAPE" ? optionsEntry(name, { outType: "INT32" }) : {};
      const output = addTensor(result);
      operators.push(anew(tables.operator, { opcodeIndex, inputs, outputs: [output], ...options }));
      return output;
    };

    const always = addTensor({ type: "BOOL", name: KEYS.always, shape: [] });
    const inputs = entry.inputs.map(({ tensor }, index) => {
      tensors[tensor] = anew(tables.tensor, { ...this.alike(tensor), name: KEYS.input(index), shape: shapes[index] });
      return { name: KEYS.input(index), tensorIndex: tensor };
    });
    inputs.push({ name: KEYS.always, tensorIndex: always });

    const copy = (name: string, x: number, result: TensorEntry) => ({
      name,
      tensorIndex: addOp("SELECT", [always, x, x], { ...result, name }),
    });
    const sizes = { type: "INT32", shape: [MAX_RANK] } as const;
    const outputs = entry.outputs.flatMap(({ tensor }, index) => [
      copy(KEYS.shape(index), addOp("SHAPE", [tensor], sizes), sizes),
      copy(KEYS.rank(index), addOp("RANK", [tensor], sizes), sizes),
      ...(room ? [copy(KEYS.values(index), tensor, { ...this.alike(tensor), shape: [room[index]] })] : []),
    ]);

    const indices = (ports: typeof inputs) => ports.map((port) => port.tensorIndex);
    return {
      graph: { name: main.name, tensors, operators, inputs: indices(inputs), outputs: indices(outputs) },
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
