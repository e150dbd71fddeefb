/** Small ONNX graphs that a runtime gets wrong when they are written plainly. */
import { join } from "node:path";
import { Tensor } from "../../src/graph/tensor.js";
import { convert } from "../../src/index.js";
import { FILE_NAMES, scratch, type TargetName } from "../harness/files.js";
import { python } from "../harness/python.js";
import { random } from "../harness/tensors.js";

export interface Fault {
  /** In ONNX's textual syntax, as are the next two. An input whose name starts with `w` is a random weight. */
  inputs: string;
  constants?: string;
  /** Nodes, separated by `;`, that give `y`. */
  nodes: string;
  /** The type of `y`, if it is not float. */
  gives?: string;
  /** The opset to write, if it is not the default. */
  opset?: number;
  /** For each call, the elements of some inputs, which repeat to fill them. The others are random. */
  calls?: Record<string, number[]>[];
}

/** Converts the graph, and gives the result with the answers of the source, which is run without optimisation. */
export async function prepareFault(
  { inputs, constants, nodes, gives = "float", opset, calls = [{}] }: Fault,
  to: TargetName,
) {
  const source = join(scratch(), "source.onnx");
  const text = `(${inputs}) => (${gives}[] y) ${constants ? `<${constants}>` : ""} {${nodes.replaceAll(";", "\n")}}`;
  await python("onnx_text.write", source, text, 19);
  const path = join(scratch(), FILE_NAMES[to]);
  const summary = await convert(source, { to, opset, output: path });
  const rng = random();
  const feeds = calls.map((given) =>
    Object.fromEntries(
      summary.inputs.map(({ name, dtype, shape: declared }) => {
        const elements = given[name];
        const shape = declared.map((size) => (typeof size === "number" ? size : (elements?.length ?? 3)));
        if (!elements) return [name, rng.tensor(shape, dtype)];
        return [name, Tensor.generate(dtype, shape, (i) => elements[i % elements.length])];
      }),
    ),
  );
  return { path, feeds, expected: await python("written_files.run_unoptimized", source, feeds) };
}

export const counting = Array.from({ length: 300 }, (_, i) => i + 1);
