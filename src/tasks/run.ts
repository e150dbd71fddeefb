import type { Engine, Tensors } from "../engines/engine.js";
import type { ModelFile } from "../formats/model-file.js";
import { bindInputs, type DataFile, type Inputs, type TensorData } from "./data/inputs.js";
import { namedStates } from "./model-interface.js";
import { openSession } from "./sessions.js";
import { beginStep, type TaskOptions } from "./task.js";

export interface RunResult {
  engine: string;
  outputs: Record<string, TensorData>;
  notes: string[];
}

export async function runModel(
  file: ModelFile,
  inputs: Inputs | readonly DataFile[],
  engines: readonly Engine[],
  options: TaskOptions,
): Promise<RunResult & { tensors: Tensors }> {
  beginStep(options, "Loading the model");
  const model = await file.model();
  const feed = await bindInputs({ ...model, states: namedStates(model) }, inputs);
  const notes: string[] = [];
  // A runtime that keeps the state to itself could neither take nor give it.
  const session = await openSession(file, model.states.length > 0 ? [] : engines, "alone", notes);
  try {
    beginStep(options, "Running");
    const results = await session.run(feed);
    const tensors = new Map([...results].sort(([a], [b]) => model.outputs.indexOf(a) - model.outputs.indexOf(b)));
    const outputs = [...tensors].map(([name, { dtype, shape, data }]) => [name, { dtype, shape, data }]);
    return { engine: session.engine, outputs: Object.fromEntries(outputs), notes, tensors };
  } finally {
    await session.close();
  }
}
