/** Every format, each loaded only when a task needs it. */
import type { SourceFormat } from "./detect.js";
import type { Reader, Source, Target } from "./format.js";
import type { OpCount } from "./op-counts.js";

export const targetFormats = ["onnx", "savedmodel", "tflite", "circle"] as const;
export type TargetFormat = (typeof targetFormats)[number];

export const formatNames: Readonly<Record<SourceFormat, string>> = {
  onnx: "ONNX",
  savedmodel: "SavedModel",
  graphdef: "GraphDef",
  checkpoint: "TensorFlow checkpoint",
  keras: "Keras",
  tflite: "TFLite",
  circle: "Circle",
};

export const readers: Readonly<Record<SourceFormat, () => Promise<Reader>>> = {
  onnx: async () => (await import("./onnx/read/index.js")).readOnnx,
  savedmodel: async () => (await import("./tensorflow/read/index.js")).readSavedModel,
  graphdef: async () => (await import("./tensorflow/read/index.js")).readGraphDef,
  checkpoint: async () => (await import("./tensorflow/read/index.js")).readCheckpoint,
  keras: async () => (await import("./keras/read/index.js")).readKeras,
  tflite: async () => (await import("./tflite/read/index.js")).readTflite,
  circle: async () => (await import("./tflite/read/index.js")).readTflite,
};

export const targets: Readonly<Record<TargetFormat, () => Promise<Target>>> = {
  onnx: async () => (await import("./onnx/write/index.js")).onnxTarget,
  savedmodel: async () => (await import("./tensorflow/write/index.js")).savedModelTarget,
  tflite: async () => (await import("./tflite/write/index.js")).tfliteTarget,
  circle: async () => (await import("./circle/index.js")).circleTarget,
};

const tfliteSignatures = async (source: Source) => (await import("./tflite/read/index.js")).listSignatures(source);

/** For the formats that have signatures: their keys, for each meta graph. */
export const signatureLists: Partial<
  Record<SourceFormat, (source: Source) => Promise<{ tags: string[]; signatures: string[] }[]>>
> = {
  savedmodel: async (source) => (await import("./tensorflow/read/index.js")).listSignatures(source),
  tflite: tfliteSignatures,
  circle: tfliteSignatures,
};

const tfliteOperators = async (source: Source) => (await import("./tflite/operator-counts.js")).countOperators(source);

/** For the formats whose files are run as they stand: their own operators. */
export const operatorLists: Partial<Record<SourceFormat, (source: Source) => Promise<OpCount[]>>> = {
  tflite: tfliteOperators,
  circle: tfliteOperators,
};

/** The ops or layers that each reader takes, by the names that its format gives them. */
export const sourceOps: Readonly<Record<string, () => Promise<readonly string[]>>> = {
  ONNX: async () => (await import("./onnx/read/index.js")).supportedOps,
  TensorFlow: async () => (await import("./tensorflow/read/index.js")).supportedOps,
  Keras: async () => (await import("./keras/read/index.js")).supportedOps,
  TFLite: async () => (await import("./tflite/read/index.js")).supportedOps,
};
