/**
 * Ties the variables that functions capture to the checkpoint, as TensorFlow's Python loader does. It is needed where
 * the saver leaves some out: `tf.saved_model.save` of a Keras 3 model restores copies that no signature reads.
 */
import type { Bundle } from "../bundle/bundle.js";
import { decode } from "../decode.js";
import { SavedObjectGraphSchema, TrackableObjectGraphSchema } from "../schema/generated/tensorflow_pb.js";
import type { SourceNode } from "./routine.js";

const CHECKPOINT_OBJECTS = "_CHECKPOINTABLE_OBJECT_GRAPH";

/** The checkpoint's key for each node whose output a call captures. */
export function capturedKeys(
  nodes: Iterable<SourceNode>,
  objectGraph: Uint8Array,
  bundle: Bundle,
): Map<string, string> {
  const objects = decode(SavedObjectGraphSchema, objectGraph, "The object graph");
  const saved = decode(
    TrackableObjectGraphSchema,
    bundle.binaryString(CHECKPOINT_OBJECTS),
    "The checkpoint's object graph",
  );
  // An object and its twin in the checkpoint are reached from the roots by the same names.
  const twins = new Map([[0, saved.nodes.at(0)]]);
  for (const [id, twin] of twins) {
    const children = new Map(twin?.children.map(({ localName, nodeId }) => [localName, saved.nodes[nodeId]]));
    for (const { localName, nodeId } of objects.nodes[id]?.children ?? []) {
      if (!twins.has(nodeId) && children.has(localName)) twins.set(nodeId, children.get(localName));
    }
  }

  const bound = new Map(objects.concreteFunctions.map(({ key, value }) => [key, value?.boundInputs]));
  const keys = new Map<string, string>();
  for (const { op, attrs, inputs } of nodes) {
    const captures = (op === "StatefulPartitionedCall" && bound.get(attrs.func("f"))) || [];
    for (const [index, id] of captures.entries()) {
      const port = inputs[inputs.length - captures.length + index];
      const value = twins.get(id)?.attributes.find(({ name }) => name === "VARIABLE_VALUE");
      if (port && value) keys.set(port.node, value.checkpointKey);
    }
  }
  return keys;
}
