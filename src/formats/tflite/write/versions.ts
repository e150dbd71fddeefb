/**
 * The version of each builtin that a use needs, and the first release of TensorFlow Lite that has it. The numbers are
 * LiteRT's (`op_version.cc` and `runtime_version.cc`), for the uses that this writer has.
 */
import { sameShape } from "../../../graph/shape.js";
import type { Operator } from "../operators/graph.js";
import type { Builtin } from "../schema/builtins.js";
import type { TensorType } from "../schema/options.js";

export interface Version {
  readonly version: number;
  readonly release: string;
}

type Test<Name extends Builtin> = (operator: Operator<Name>) => boolean;
type Step<Name extends Builtin> = readonly [version: number, release: string, needed: Test<Name>];

const always = () => true;
const of =
  (type: TensorType, slot = 0) =>
  ({ inputs }: Operator) =>
    inputs[slot]?.type === type;
const fromOrTo =
  (...types: TensorType[]) =>
  ({ inputs: [x], outputs: [y] }: Operator) =>
    types.some((type) => x?.type === type || y.type === type);
const pastRank =
  (rank: number) =>
  ({ inputs: [x] }: Operator) =>
    (x?.shape.length ?? 0) > rank;
const broadcastsPastRank4 = ({ inputs: [x, y], outputs: [z] }: Operator) =>
  z.shape.length > 4 && !sameShape(x?.shape ?? [], y?.shape ?? []);

const hasScales = ({ inputs: [, weights] }: Operator) => (weights?.quantization?.scale.length ?? 0) > 1;

const isGrouped = ({ inputs: [x, weights] }: Operator) => x?.shape[3] !== weights?.shape[3];
const isDynamic = (operator: Operator) => of("FLOAT32")(operator) && of("INT8", 1)(operator);
const isDynamicByChannel = (operator: Operator) => isDynamic(operator) && hasScales(operator);

function enlargesProduct({ inputs, outputs }: Operator): boolean {
  const [x, y, z] = [...inputs, ...outputs].map((tensor) => tensor?.quantization?.scale[0] ?? Number.NaN);
  return x * y >= z;
}

const int8 = (release = "1.14", slot = 0): Step<Builtin> => [2, release, of("INT8", slot)];
const int16 = (version: number, release: string, slot = 0): Step<Builtin> => [version, release, of("INT16", slot)];
const extremum: Step<Builtin>[] = [int16(4, "2.3"), [3, "2.3", broadcastsPastRank4], int8()];
const padding: Step<Builtin>[] = [[5, "2.20", of("BOOL")], [4, "2.6", pastRank(4)], int16(3, "2.4"), int8()];
const byTable = (release: string): Step<Builtin>[] => [[2, release, (operator) => !of("FLOAT32")(operator)]];

/** The highest version is first. */
const STEPS: { readonly [Name in Builtin]?: readonly Step<Name>[] } = {
  ABS: [[5, "2.12", of("INT32")], int16(3, "2.5"), int8("2.4")],
  ADD: [[4, "2.6", of("INT64")], int16(3, "2.4"), int8()],
  ARG_MAX: [int8()],
  ARG_MIN: [int8()],
  AVERAGE_POOL_2D: [int16(3, "2.3"), int8()],
  BATCH_MATMUL: [int16(3, "2.4"), int8("2.3")],
  BROADCAST_TO: [
    [3, "2.5", fromOrTo("INT8", "INT16")],
    [2, "2.5", always],
  ],
  CAST: [
    [7, "2.17", fromOrTo("BFLOAT16")],
    [5, "2.12", fromOrTo("FLOAT64", "FLOAT16")],
    [4, "2.9", fromOrTo("UINT16")],
    [3, "2.8", fromOrTo("INT8")],
    [2, "2.7", fromOrTo("UINT32")],
  ],
  CONCATENATION: [int16(3, "2.3"), int8()],
  CONV_2D: [
    [6, "2.9", isGrouped],
    [5, "2.4", isDynamicByChannel],
    int16(4, "2.3"),
    [3, "1.14", of("INT8")],
    int8("1.14", 1),
  ],
  DEPTH_TO_SPACE: [int8("2.5")],
  DEPTHWISE_CONV_2D: [
    [6, "2.3", isDynamicByChannel],
    int16(5, "2.3"),
    [4, "2.2", isDynamic],
    [3, "1.14", of("INT8")],
    [2, "1.12", ({ options }) => (options.dilationHFactor ?? 1) * (options.dilationWFactor ?? 1) > 1],
  ],
  DEQUANTIZE: [
    [5, "2.7", ({ inputs: [q] }) => (q?.quantization?.scale.length ?? 0) > 1],
    [3, "1.15", fromOrTo("FLOAT16", "INT16")],
    int8(),
  ],
  DIV: [[2, "2.3", broadcastsPastRank4]],
  DYNAMIC_UPDATE_SLICE: [int16(4, "2.20")],
  EMBEDDING_LOOKUP: [[4, "2.18", hasScales]],
  EXP: byTable("2.12"),
  FILL: [
    [3, "2.5", fromOrTo("INT8", "INT16")],
    [2, "2.3", of("BOOL", 1)],
  ],
  FULLY_CONNECTED: [
    // LiteRT marks only dynamic kernels so. But an older one would take the first scale for all in any kernel.
    [12, "2.17", hasScales],
    [9, "2.3", ({ options }) => !!options.asymmetricQuantizeInputs],
    int16(7, "2.3"),
    [5, "2.0", ({ options }) => !!options.keepNumDims],
    [4, "1.14", of("INT8")],
    [3, "1.14", of("INT8", 1)],
  ],
  // No version marks float16. Release 2.14 lacks it, and 2.19 is the first that was seen to have it.
  GATHER: [int16(4, "2.4"), [3, "1.15", of("BOOL")], int8(), [1, "2.19", of("FLOAT16")]],
  GATHER_ND: [[5, "2.16", of("BOOL")], int16(3, "2.5")],
  GELU: [int8("2.9")],
  LEAKY_RELU: [int16(2, "2.3")],
  LOG: byTable("2.15"),
  LOGISTIC: [int16(3, "2.3"), int8()],
  MAX_POOL_2D: [int16(3, "2.3"), int8()],
  MAXIMUM: extremum,
  MEAN: [int16(3, "2.4"), int8()],
  MINIMUM: extremum,
  MIRROR_PAD: [int16(3, "2.12"), int8("2.3")],
  MUL: [[5, "2.6", of("INT64")], int16(4, "2.3"), [3, "1.15", enlargesProduct], int8()],
  PAD: padding,
  PADV2: padding,
  QUANTIZE: [[2, "1.15", ({ outputs: [y] }) => y.type === "INT16"]],
  RANGE: [[2, "2.14", of("INT64")]],
  REDUCE_MAX: [int16(3, "2.5"), int8()],
  REDUCE_MIN: [int16(3, "2.5"), int8()],
  RELU: [int16(3, "2.5"), ...byTable("2.1")],
  RELU6: [int16(3, "2.5"), int8()],
  RESIZE_BILINEAR: [int16(4, "2.5"), [3, "2.2", ({ options }) => !!options.halfPixelCenters], int8()],
  RESIZE_NEAREST_NEIGHBOR: [
    int16(4, "2.4"),
    [3, "2.3", ({ options }) => !!options.halfPixelCenters || !!options.alignCorners],
    int8(),
  ],
  REVERSE_V2: [
    [3, "2.5", of("INT8")],
    [2, "2.2", of("BOOL")],
  ],
  RSQRT: [int16(3, "2.15"), int8("2.5")],
  SLICE: [[5, "2.5", pastRank(4)], int16(4, "2.4"), int8()],
  SOFTMAX: [int16(3, "2.3"), int8()],
  SPACE_TO_DEPTH: [int8()],
  SPLIT: [int16(4, "2.3", 1), [3, "1.14", of("INT32", 1)], int8("1.14", 1)],
  SPLIT_V: [int8("2.3")],
  STRIDED_SLICE: [[4, "2.2", pastRank(4)], [3, "2.1", of("BOOL")], int8()],
  SUB: [int16(5, "2.4"), [4, "2.4", of("INT64")], [3, "2.3", broadcastsPastRank4], int8()],
  SUM: [int8("1.15")],
  TANH: [int16(3, "2.3"), int8()],
  TILE: [[3, "2.8", of("INT8")]],
  TRANSPOSE: [[6, "2.12", pastRank(5)], int16(5, "2.4"), [4, "2.3", pastRank(4)], [3, "1.15", of("BOOL")], int8()],
  TRANSPOSE_CONV: [
    [4, "2.13", ({ options }) => (options.fusedActivationFunction ?? "NONE") !== "NONE"],
    [3, "2.3", always],
  ],
  WHERE: [[2, "2.8", (operator) => !of("BOOL")(operator)]],
};

/** The builtins that came with each release. */
// biome-ignore format: one line to a release
const FIRST_RELEASES: Readonly<Record<string, readonly Builtin[]>> = {
  "1.5": ["ADD", "AVERAGE_POOL_2D", "CAST", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "LOCAL_RESPONSE_NORMALIZATION", "MAX_POOL_2D", "MUL", "PAD", "RELU", "RELU6", "RELU_N1_TO_1", "RESHAPE", "SOFTMAX", "SPACE_TO_DEPTH", "SPLIT"],
  "1.6": ["DIV", "GATHER", "MEAN", "SQUEEZE", "STRIDED_SLICE", "SUB", "TRANSPOSE"],
  "1.15": ["HARD_SWISH", "IF", "WHILE"],
  "2.1": ["DEPTH_TO_SPACE", "SCATTER_ND"],
  "2.2": ["SELECT_V2"],
  "2.3": ["BATCH_MATMUL"],
  "2.4": ["CUMSUM"],
  "2.5": ["CONV_3D"],
  "2.6": ["BROADCAST_ARGS", "REDUCE_ALL"],
  "2.8": ["RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"],
  "2.9": ["DYNAMIC_UPDATE_SLICE", "GELU"],
  "2.10": ["ATAN2", "UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_PROD"],
  "2.11": ["UNSORTED_SEGMENT_MIN"],
  "2.13": ["BITCAST", "BITWISE_XOR"],
};

/** All the other builtins that are written were there by then. */
const OTHERS = "1.14";

const firstReleases = new Map(
  Object.entries(FIRST_RELEASES).flatMap(([release, names]) => names.map((name) => [name, release])),
);

export function versionOf<Name extends Builtin>(operator: Operator<Name>): Version {
  const steps: readonly Step<Name>[] = STEPS[operator.name] ?? [];
  const [version = 1, release = firstReleases.get(operator.name) ?? OTHERS] =
    steps.find((step) => step[2](operator)) ?? [];
  return { version, release };
}
