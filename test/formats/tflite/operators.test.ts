import { describe, expect, it } from "vitest";
import { circleProfile } from "../../../src/formats/circle/index.js";
import { checkOperatorGraph } from "../../../src/formats/tflite/operators/check.js";
import { decodeOperatorGraph } from "../../../src/formats/tflite/operators/decode.js";
import { Editor } from "../../../src/formats/tflite/operators/edit.js";
import { encodeOperatorGraph } from "../../../src/formats/tflite/operators/encode.js";
import { allOperators, labelOf } from "../../../src/formats/tflite/operators/graph.js";
import { cpuProfile } from "../../../src/formats/tflite/profiles/cpu/index.js";
import { decodeModel } from "../../../src/formats/tflite/schema/decode.js";
import { encodeModel, operatorCodeEntry } from "../../../src/formats/tflite/schema/encode.js";
import { operatorGraphOf, selectOperators, targetOf } from "../../../src/formats/tflite/write/profile.js";
import { refuse, UnsupportedError } from "../../../src/graph/errors.js";
import { Tensor } from "../../../src/graph/tensor.js";
import { prepare } from "../../../src/passes/pipeline.js";
import { buildModel } from "../../harness/models.js";
import { random } from "../../harness/tensors.js";
import { filled, graphOf, printed, subgraph } from "./operators.js";

const bytesOf = (chunks) => Buffer.concat(chunks.map((chunk) => (chunk instanceof Tensor ? chunk.bytes() : chunk)));
const decoded = (bytes) =>
  decodeOperatorGraph(
    decodeModel({ name: "m", size: bytes.length, read: (at, size) => bytes.subarray(at, at + size) }),
  );
const lowered = (model, profile, options = {}) => prepare(model, targetOf(profile).capabilities(options), options);

const chain = () =>
  subgraph({ x: "FLOAT32[2]" }, (list, { x }) => {
    const product = list.op("MUL", [x, filled("float32", [2])], x);
    return [list.op("ADD", [product, product], x), product];
  });

describe("an editor", () => {
  it("tells producers, readers and uses", () => {
    const editor = new Editor(chain());
    const [mul, add] = editor.operators;
    const [product] = mul.outputs;
    expect(editor.producer(product)).toBe(mul);
    expect(editor.producer(editor.subgraph.inputs[0])).toBeUndefined();
    expect(editor.readers(product)).toEqual([add, add]);
    expect(editor.uses(product)).toBe(3);
    expect(editor.finish()).toBe(editor.subgraph);
  });

  it("replaces an operator for all that read it, and drops the tensors that only it needed", () => {
    const editor = new Editor(chain());
    const [mul] = editor.operators;
    editor.replace(mul, [editor.before(mul).op("NEG", [mul.inputs[0]], mul.outputs[0])]);
    const edited = editor.finish();
    expect(printed(edited)).toBe("%0 = NEG(x); %1 = ADD(%0, %0); return %1, %0");
    expect(edited.tensors).toEqual([...edited.inputs, ...edited.outputs.toReversed()]);
    expect(printed(editor.subgraph)).toBe(printed(chain()));
  });
});

describe("the checker", () => {
  const sound = chain();
  const loop = subgraph({ x: "FLOAT32[2]" }, (list, { x }) =>
    list.ops("WHILE", [x], [x], { condSubgraphIndex: 1, bodySubgraphIndex: 1 }),
  );
  const short = { ...filled("float32", [2]), shape: [3] };

  it.each([
    [/read before it is written/, [{ ...sound, operators: sound.operators.toReversed() }]],
    [/written twice/, [{ ...sound, operators: [...sound.operators, sound.operators[0]] }]],
    [/not among the tensors/, [{ ...sound, tensors: sound.tensors.slice(0, -1) }]],
    [/2 values for \[3\]/, [subgraph({}, () => [short])]],
    [/calls subgraph 1, and there are 1/, [loop]],
    [/does not give \(BOOL\)/, [loop, sound]],
    [/is given \(FLOAT32\)/, [loop, subgraph({ x: "BOOL[]" }, (_, { x }) => [x])]],
  ])("finds %s", (message, subgraphs) => {
    expect(() => checkOperatorGraph(graphOf(...subgraphs))).toThrow(message);
  });
});

describe("the writer", () => {
  const model = buildModel({ x: "float32[2]" }, (b, { x }) => ({ y: b.relu(b.add(x, 1)) }));
  const withPass = (run) => () => operatorGraphOf(model, { ...cpuProfile(), passes: [{ name: "mine", run }] });

  it("only selects, until the profile's passes run", async () => {
    expect(printed(selectOperators(model, cpuProfile()).subgraphs[0])).toMatch(/ADD\(.*RELU\(/);
    expect((await targetOf(cpuProfile()).write(model, "m")).operators).toEqual([{ name: "ADD", count: 1 }]);
  });

  it("names a pass that throws or breaks the graph, and lets a refusal through", () => {
    const reversed = (main) => ({ ...main, operators: main.operators.toReversed() });
    expect(withPass((graph) => graph.missing.field)).toThrow(/The pass "mine" failed/);
    expect(withPass((graph) => ({ ...graph, subgraphs: graph.subgraphs.map(reversed) }))).toThrow(
      /The pass "mine" left a broken graph: .* is read before it is written/,
    );
    expect(withPass(() => refuse("the device lacks it"))).toThrow(UnsupportedError);
  });

  it("computes no weight before its chunk is taken", async () => {
    let computed = 0;
    const weights = Tensor.deferred("float32", [64, 32], () => {
      computed++;
      return random().uniform([64, 32]);
    });
    const dense = buildModel({ x: "float32[1, 64]" }, (b, { x }) => ({
      y: b.op("linear", [x, b.constant(weights), b.zeros([32], "float32")], { transposeB: false }),
    }));
    const [{ chunks }] = (await targetOf(cpuProfile()).write(dense, "m")).files;
    expect(computed).toBe(0);
    bytesOf(chunks);
    expect(computed).toBe(1);
  });
});

describe("decoding", () => {
  it.each([
    ["TFLite", cpuProfile(), "n", { weights: "int8" }],
    ["Circle", circleProfile, "3", {}],
  ])("gives a graph that encodes to the same %s file", (_, profile, rows, options) => {
    const weights = random().uniform([40, 40]);
    const model = buildModel({ x: `float32[${rows}, 2, 40]` }, (b, { x }) => {
      const step = ({ carried: [h], slices: [row] }) => {
        const next = b.relu(b.add(row, b.matmul(h, b.constant(weights))));
        return { carried: [next], stacked: [next] };
      };
      return { y: b.scan({ count: b.size(x, 0), carried: [b.gather(x, 0)], sliced: [x] }, step).stacked[0] };
    });
    const written = operatorGraphOf(lowered(model, profile, options), profile);
    const bytes = bytesOf(encodeOperatorGraph(written));
    const graph = { ...decoded(bytes), metadata: written.metadata };
    checkOperatorGraph(graph);
    const stored = graph.subgraphs.flatMap(({ tensors }) => tensors).find(({ data }) => data?.size === 1600);
    expect(stored.quantization?.scale.length).toBe(options.weights && 1);
    expect(bytesOf(encodeOperatorGraph(graph)).equals(bytes)).toBe(true);
  });

  it("names custom operators, and builtins of a newer schema", () => {
    const operatorCodes = [{ ...operatorCodeEntry("CUSTOM"), customCode: "Mine" }, { builtinCode: 999 }];
    const main = { tensors: [{}], operators: [{ inputs: [0, -1] }, { opcodeIndex: 1 }] };
    const operators = allOperators(decoded(bytesOf(encodeModel("TFL3", { operatorCodes, subgraphs: [main] }, []))));
    expect(operators.map(labelOf)).toEqual(["Mine", "builtin op 999"]);
    expect(operators[0].inputs[1]).toBeUndefined();
  });
});
