import { indices } from "../../../../graph/shape.js";
import { Call } from "../call.js";
import type { Definition } from "../layer.js";
import { type Argument, Settings } from "../settings.js";
import { arrayOperations } from "./arrays.js";
import { mathOperations } from "./math.js";

function named(prefix: RegExp): Map<string, Definition> {
  return new Map(
    [...mathOperations, ...arrayOperations].flatMap((operation) =>
      operation.names.filter((name) => prefix.test(name)).map((name) => [name.replace(prefix, ""), operation] as const),
    ),
  );
}

/** A node keeps its constant operands by position, and its attributes as the JSON of protocol buffers. */
function fromNode(definition: Definition): Definition {
  return {
    translate(call) {
      const node = call.dict("node_def");
      const tensors = call.tensors().toReversed();
      const constants = call.dict("constants");
      const operands = indices(tensors.length + constants.entries.size).map(
        (i) => constants.get(String(i)) ?? tensors.pop() ?? null,
      );
      const attributes = node.has("attr") ? node.dict("attr") : new Settings(new Map());
      const settings = [...attributes.entries.keys()]
        .filter((name) => !/^(T|N$|_)/.test(name))
        .map((name): [string, Argument] => [name, [...attributes.dict(name).entries.values()][0] ?? null]);
      const positional = node.text("op") === "ConcatV2" ? [operands.slice(0, -1), ...operands.slice(-1)] : operands;
      const layer = { ...call.layer, definition, config: new Settings(new Map(settings)) };
      const own = new Call(call.context, layer, positional, new Map());
      const result = definition.translate(own);
      own.refuseUnread();
      return result;
    },
  };
}

export const kerasOperations = named(/^(?=[A-Z])/);
export const tensorflowOperations = named(/^tf\./);
export const tensorflowNodes = new Map(
  Array.from(named(/^raw\./), ([name, definition]) => [name, fromNode(definition)]),
);
