import { InvalidModelError } from "../../../graph/errors.js";
import { decode } from "../decode.js";
import { FunctionDefSchema, FunctionHeaderSchema } from "../schema/generated/tensorflow_pb.js";
import { withoutFrames } from "./frames.js";
import { parseNodes, parsePort, type Routine } from "./routine.js";

/** A graph's functions. Keras saves hundreds that serving never calls, so each is decoded when first asked for. */
export class Library {
  private readonly encoded = new Map<string, Uint8Array>();
  private readonly decoded = new Map<string, Routine>();

  constructor(functions: readonly Uint8Array[]) {
    for (const bytes of functions) {
      this.encoded.set(decode(FunctionHeaderSchema, bytes, "A function").signature?.name ?? "", bytes);
    }
  }

  has(name: string): boolean {
    return this.encoded.has(name);
  }

  get(name: string): Routine {
    const routine = this.decoded.get(name) ?? this.parse(name);
    this.decoded.set(name, routine);
    return routine;
  }

  private parse(name: string): Routine {
    const bytes = this.encoded.get(name);
    if (!bytes) throw new InvalidModelError(`Function "${name}" is called but is not in the file`);
    const { signature, nodeDef, ret, controlRet } = decode(FunctionDefSchema, bytes, `Function "${name}"`);
    const returned = new Map(ret.map(({ key, value }) => [key, value]));
    const results = (signature?.outputArg ?? []).map((output) => {
      const port = returned.get(output.name);
      if (port === undefined) throw new InvalidModelError(`Function "${name}" does not return "${output.name}"`);
      return parsePort(port);
    });
    return {
      nodes: withoutFrames(parseNodes(nodeDef)),
      params: (signature?.inputArg ?? []).map((input) => parsePort(input.name)),
      results,
      // Maps are saved in no fixed order.
      effects: controlRet.map(({ value }) => value).sort(),
    };
  }
}
