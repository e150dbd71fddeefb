import type { Definition } from "../layer.js";
import { arrayOperations } from "./arrays.js";
import { maskOperations } from "./masks.js";
import { mathOperations } from "./math.js";

function named(prefix: RegExp): Map<string, Definition> {
  return new Map(
    [...mathOperations, ...arrayOperations, ...maskOperations].flatMap((operation) =>
      operation.names.filter((name) => prefix.test(name)).map((name) => [name.replace(prefix, ""), operation] as const),
    ),
  );
}

export const kerasOperations = named(/^(?=[A-Z])/);
export const tensorflowOperations = named(/^tf\./);
