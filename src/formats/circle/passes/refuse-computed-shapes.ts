/** The copy of a quantised tensor is a RESHAPE. With several dynamic sizes it has to read them, which `onert` cannot. */
import { refuseNamedSizes } from "../../../passes/lowerings/interface.js";
import { subgraphPass } from "../../tflite/operators/edit.js";
import { isOneOf } from "../../tflite/operators/graph.js";

export const refuseComputedShapes = subgraphPass("refuse computed shapes", ({ operators }) => {
  const read = operators.filter(isOneOf("SHAPE")).flatMap(({ inputs: [x] }) => x?.shape ?? []);
  refuseNamedSizes("Circle", read);
});
