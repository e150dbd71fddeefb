import { type FolderLayout, type Format, protobufStart, type SourceOps, type WritableFormat } from "../descriptor.js";

const reading = () => import("./read/index.js");
const sourceOps: SourceOps = { name: "TensorFlow", list: async () => (await reading()).supportedOps };

export const savedModelLayout: FolderLayout = {
  name: "saved_model",
  mainFile: "saved_model.pb",
  parts: ["assets", "fingerprint.pb", "keras_metadata.pb", "variables"],
};

export const savedModel: WritableFormat<"savedmodel"> = {
  name: "savedmodel",
  label: "SavedModel",
  extensions: ["savedmodel", "saved_model", "tf"],
  folder: savedModelLayout,
  detection: {
    // An optional schema version, then a meta graph that opens with a nested message.
    firstFields: protobufStart(String.raw`(\x08\x01)?\x12LENGTH\nLENGTH[\n\x12"]`),
  },
  reader: async () => (await reading()).readSavedModel,
  sourceOps,
  signatures: async (source) => (await reading()).listSignatures(source),
  output: {
    options: ["unroll"],
    target: async () => (await import("./write/index.js")).savedModelTarget,
    python: {
      imports: "import tensorflow as tf",
      run: (path) => [
        `model = tf.saved_model.load(${path})`,
        'outputs = model.signatures["serving_default"](**{k: tf.constant(v) for k, v in inputs.items()})',
      ],
    },
  },
};

export const graphDef: Format<"graphdef"> = {
  name: "graphdef",
  label: "GraphDef",
  extensions: ["pb"],
  detection: {
    // A node: its name, then its op.
    firstFields: protobufStart(String.raw`\nLENGTH\nLENGTH[ -~]+\x12[\x01-\x7f][A-Z_]`),
  },
  hasOpenInterface: true,
  reader: async () => (await reading()).readGraphDef,
  sourceOps,
};

export const checkpoint: Format<"checkpoint"> = {
  name: "checkpoint",
  label: "TensorFlow checkpoint",
  extensions: ["meta"],
  detection: {
    // The meta info: an optional version, then the op list or a tag.
    firstFields: protobufStart(String.raw`\nLENGTH(\nLENGTH[ -~]+)?(\x12LENGTH\n|["*][\x01-\x1f]\w)`),
    siblings: { main: ".meta", parts: /\.(index|data-\d+-of-\d+)$/ },
  },
  hasOpenInterface: true,
  reader: async () => (await reading()).readCheckpoint,
  sourceOps,
};
