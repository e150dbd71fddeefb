import { InvalidModelError } from "../../../graph/errors.js";
import type { Definition, Layer } from "./layer.js";
import { layerDefinitions } from "./layers/index.js";
import { functionalNetwork, sequentialNetwork } from "./network.js";
import { kerasOperations, tensorflowOperations } from "./operations/index.js";
import { type Argument, flatten, isDict, isList, Settings, settingsOf } from "./settings.js";
import type { Version } from "./version.js";

const MODELS = ["Functional", "Model", "Sequential"];
const TENSORFLOW_CALLS = ["TFOpLambda", "SlicingOpLambda"];
const NODE_LAYER = "TensorFlowOpLayer";
const KERAS_MODULE = /^(tensorflow\.python\.|tf_)?keras(\.|$)/;

/** Builds the tree of layers from a model's configuration. A layer that several models share is built once. */
export async function deserialize(model: Argument, version: Version): Promise<Layer> {
  // TensorFlow's translators are loaded only for a model that needs them.
  const hasNodes = flatten(model).includes(NODE_LAYER);
  const nodeDefinition = hasNodes ? (await import("./operations/nodes.js")).nodeDefinition : () => undefined;
  const shared = new Map<Argument, Layer>();

  function layerFrom(serialized: Argument): Layer {
    const entry = settingsOf(serialized, "a layer");
    const id = entry.get("shared_object_id");
    const layer = (id !== undefined && shared.get(id)) || build(entry);
    if (id !== undefined) shared.set(id, layer);
    return layer;
  }

  function build(entry: Settings): Layer {
    // Before Keras 2.2.3, the configuration of a Sequential model was just the list of its layers.
    const written = entry.get("config");
    const config = isList(written) ? new Settings(new Map([["layers", written]])) : entry.dict("config");
    const identity = identify(entry, config, version, nodeDefinition);
    const name = entry.text("name", config.text("name", identity.className));
    const layer = { ...identity, name, config, weights: new Map() };
    if (identity.kind === "layer" && MODELS.includes(identity.className)) return { ...layer, ...wire(entry, layer) };

    const parts = identity.definition?.parts?.(config) ?? [];
    const activation = identity.definition ? config.entries.get("activation") : undefined;
    if (isDict(activation) && isDict(activation.get("config"))) parts.push(["activation", activation]);
    const build = (part: Argument) => (isList(part) ? part.map(layerFrom) : layerFrom(part));
    return { ...layer, network: undefined, parts: new Map(parts.map(([attribute, part]) => [attribute, build(part)])) };
  }

  function wire(entry: Settings, { className, config }: Pick<Layer, "className" | "config">) {
    const layers = config.list("layers").map(layerFrom);
    const parts = new Map([["layers", layers.filter(({ kind }) => kind !== "operation")]]);
    if (className !== "Sequential") return { parts, network: functionalNetwork(config, layers, version) };

    if (layers.length === 0) throw new InvalidModelError("A Sequential model has no layers");
    // A layer that stands twice in the list is one layer.
    const byName = new Map(layers.toReversed().map((layer) => [layer.name, layer]));
    const chain = layers.map((layer) => byName.get(layer.name) ?? layer);
    const input = chain[0].className === "InputLayer" ? chain[0] : layerFrom(impliedInput(entry, config, chain[0]));
    const called = chain.filter((layer) => layer !== input);
    return { parts: new Map([["layers", [...new Set(chain)]]]), network: sequentialNetwork(input, called) };
  }

  return layerFrom(model);
}

function identify(
  entry: Settings,
  config: Settings,
  version: Version,
  nodeDefinition: (op: string) => Definition | undefined,
): Pick<Layer, "className" | "kind" | "definition"> {
  // One class is written under another name than the one that its weights are saved by.
  const className = entry.text("class_name").replace(/^GroupQueryAttention$/, "GroupedQueryAttention");
  // Archives name the module of each class. In `.h5` files only an unknown name gives custom code away.
  const isOwn = entry.entries.has("module") ? KERAS_MODULE.test(entry.text("module", "")) : !className.includes(">");
  if (!isOwn || className === "Lambda") return { className, kind: "custom", definition: undefined };
  if (TENSORFLOW_CALLS.includes(className)) {
    const name = config.text("function");
    const definition = tensorflowOperations.get(name.replace(/^compat\.v[12]\./, ""));
    return { className: `tf.${name}`, kind: "operation", definition };
  }
  if (className === NODE_LAYER) {
    const op = config.dict("node_def").text("op");
    return { className: `tf.raw_ops.${op}`, kind: "operation", definition: nodeDefinition(op) };
  }
  // Operations share names such as Add with layers. In `.h5` files, only the layers say whether they are trainable.
  const layer: Definition | undefined = layerDefinitions.get(className);
  const isOperation = entry.has("module")
    ? entry.text("module").includes(".ops")
    : version.atLeast(3) && !config.entries.has("trainable") && (!layer || kerasOperations.has(className));
  if (isOperation && !MODELS.includes(className)) {
    return { className, kind: "operation", definition: kerasOperations.get(className) };
  }
  return { className, kind: "layer", definition: layer };
}

/** The InputLayer that Keras makes for a Sequential model that does not start with one. */
function impliedInput(entry: Settings, config: Settings, first: Layer): Argument {
  const described = first.network?.inputs[0]?.layer.config ?? first.config;
  const shape =
    described.get(described.spelling("batch_input_shape", "batch_shape")) ??
    config.get("build_input_shape") ??
    (entry.has("build_config") ? entry.dict("build_config").get("input_shape") : undefined);
  const dtype = described.entries.get("dtype");
  const input: [string, Argument][] = [
    ["name", `${first.name}_input`],
    ["batch_shape", shape ?? null],
    ["dtype", typeof dtype === "string" ? dtype : null],
  ];
  return new Map<string, Argument>([
    ["class_name", "InputLayer"],
    ["config", new Map(input)],
  ]);
}
