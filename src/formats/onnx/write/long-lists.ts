/** Attributes that list the elements of a tensor. They may be millions, so they are encoded without an object for each. */
import { WireType } from "@bufbuild/protobuf/wire";
import { AttributeProtoSchema, AttributeProto_AttributeType as AttributeType } from "onnx-buf";
import type { Tensor } from "../../../graph/tensor.js";
import { encode } from "../../encode.js";
import type { Chunk } from "../../format.js";

/** Of strings or int64. */
export class LongList {
  constructor(readonly elements: Tensor) {}
}

/** Without an array to write into, it only counts. */
class Output {
  length = 0;

  constructor(readonly bytes?: Uint8Array) {}

  byte(value: number): void {
    if (this.bytes) this.bytes[this.length] = value;
    this.length++;
  }

  /** An unsigned integer of 64 bits, by its halves. */
  varint(lowHalf: number, highHalf = 0): void {
    let low = lowHalf;
    let high = highHalf;
    while (high > 0 || low > 127) {
      this.byte((low & 127) | 128);
      low = ((low >>> 7) | (high << 25)) >>> 0;
      high >>>= 7;
    }
    this.byte(low);
  }
}

function stringsWriter(elements: Tensor): (output: Output) => void {
  const { bytes, starts, ends } = elements.texts();
  const tag = (AttributeProtoSchema.field.strings.number << 3) | WireType.LengthDelimited;
  return (output) => {
    for (let i = 0; i < starts.length; i++) {
      output.varint(tag);
      output.varint(ends[i] - starts[i]);
      for (let at = starts[i]; at < ends[i]; at++) output.byte(bytes[at]);
    }
  };
}

function integersWriter(elements: Tensor): (output: Output) => void {
  const { buffer, byteOffset, length } = elements.bytes();
  const view = new DataView(buffer, byteOffset, length);
  const tag = (AttributeProtoSchema.field.ints.number << 3) | WireType.Varint;
  return (output) => {
    for (let at = 0; at < length; at += 8) {
      output.varint(tag);
      output.varint(view.getUint32(at, true), view.getUint32(at + 4, true));
    }
  };
}

/** The fields of an AttributeProto. */
export function longListChunks(name: string, { elements }: LongList): Chunk[] {
  const isText = elements.dtype === "string";
  const write = isText ? stringsWriter(elements) : integersWriter(elements);
  const counted = new Output();
  write(counted);
  const bytes = new Uint8Array(counted.length);
  write(new Output(bytes));
  return [encode(AttributeProtoSchema, { name, type: isText ? AttributeType.STRINGS : AttributeType.INTS }), bytes];
}
