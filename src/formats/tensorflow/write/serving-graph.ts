/** The graph for loaders that run a session, such as TensorFlow Serving: placeholders, one call, and a saver. */
import { Tensor } from "../../../graph/tensor.js";
import type { Type } from "../../../graph/type.js";
import { dataTypes } from "../dtypes.js";
import { DataType, SaverDef_CheckpointFormatVersion } from "../schema/generated/tensorflow_pb.js";
import { type Attributes, shapeProto } from "./attributes.js";
import { NodeWriter, type Ref } from "./node-writer.js";
import { type Callable, checkpointKey, type Port, SIGNATURE, variableName } from "./objects.js";

export function callAttributes({ name, outputs }: Callable): Attributes {
  return {
    f: { func: name },
    Tout: { types: outputs.map(({ type }) => dataTypes[type.dtype]) },
    _output_shapes: { shapes: outputs.map(({ type }) => type.shape) },
  };
}

function saver(w: NodeWriter, weights: readonly Tensor[], handles: readonly Ref[]) {
  w.scope = "saver";
  const file = w.op("Placeholder", [], { dtype: { type: DataType.DT_STRING }, shape: { shape: [] } });
  const types = weights.map(({ dtype }) => dataTypes[dtype]);
  const saving: string[] = [];
  const restoring: string[] = [];
  if (weights.length > 0) {
    const keys = Tensor.generate("string", [weights.length], checkpointKey);
    const whole = Tensor.generate("string", [weights.length], () => "");
    const values = handles.map((handle, i) => w.op("ReadVariableOp", [handle], { dtype: { type: types[i] } }));
    saving.push(w.node("SaveV2", [file, keys, whole, values]).name);
    const { results } = w.node("RestoreV2", [file, keys, whole], { dtypes: { types } });
    for (const [i, value] of results.entries()) restoring.push(w.node("AssignVariableOp", [handles[i], value]).name);
  }
  return {
    filenameTensorName: file.name,
    saveTensorName: w.node("Identity", [file], {}, { after: saving }).results[0].name,
    restoreOpName: w.node("NoOp", [], {}, { after: restoring }).name,
    version: SaverDef_CheckpointFormatVersion.V2,
  };
}

export function servingGraph(serving: Callable, weights: readonly Tensor[]) {
  const w = new NodeWriter(false);
  const declared = ({ dtype, shape }: Type) => ({ dtype: { type: dataTypes[dtype] }, shape: { shape } });
  // TensorFlow's TFLite converter looks for a variable under its shared name.
  const handles = weights.flatMap((weight, i) => {
    const name = variableName(i);
    return w.node("VarHandleOp", [], { ...declared(weight), shared_name: name }, { name }).results;
  });
  const inputs = serving.inputs.map(({ name, type }) => {
    w.scope = name;
    return w.op("Placeholder", [], declared(type));
  });
  w.scope = SIGNATURE;
  const { results } = w.node("StatefulPartitionedCall", [[...inputs, ...handles]], callAttributes(serving));
  const entries = (ports: readonly Port[], refs: readonly Ref[]) =>
    ports.map(({ name, type }, i) => ({
      key: name,
      value: {
        encoding: { case: "name", value: refs[i].name } as const,
        dtype: refs[i].type,
        tensorShape: shapeProto(type.shape),
      },
    }));
  const signature = {
    inputs: entries(serving.inputs, inputs),
    outputs: entries(serving.outputs, results),
    methodName: "tensorflow/serving/predict",
  };
  return { signature, saverDef: saver(w, weights, handles), nodes: w.nodes };
}
