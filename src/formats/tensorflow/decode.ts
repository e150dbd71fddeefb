import { type DescMessage, fromBinary, type MessageShape } from "@bufbuild/protobuf";
import { InvalidModelError } from "../../graph/errors.js";

/** Parses a protobuf message. `what` names the file or the part of it, for the error. */
export function decode<Schema extends DescMessage>(
  schema: Schema,
  bytes: Uint8Array,
  what: string,
): MessageShape<Schema> {
  try {
    return fromBinary(schema, bytes, { readUnknownFields: false });
  } catch (cause) {
    throw new InvalidModelError(`${what} is damaged or is not a ${schema.name}: ${(cause as Error).message}`);
  }
}
