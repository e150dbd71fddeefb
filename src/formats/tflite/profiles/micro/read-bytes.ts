/**
 * TFLite Micro's CAST takes no uint8, and its DEQUANTIZE does.
 *
 *   CAST(pixels)   →   CAST(DEQUANTIZE(pixels, with a scale of 1))
 */
import { editSubgraphs, mapTensors } from "../../operators/edit.js";
import { isOneOf, type OperatorPass, type OperatorTensor } from "../../operators/graph.js";

const AS_THEY_ARE = { scale: [1], zeroPoint: [0], quantizedDimension: 0 };

const withScale = (tensor: OperatorTensor) =>
  tensor.type === "UINT8" && !tensor.quantization ? { ...tensor, quantization: AS_THEY_ARE } : tensor;

export const readBytes: OperatorPass = {
  name: "read bytes",
  run(graph) {
    const subgraphs = graph.subgraphs.map((subgraph) => mapTensors(subgraph, withScale));
    return editSubgraphs({ ...graph, subgraphs }, (editor) => {
      for (const cast of editor.operators.filter(isOneOf("CAST"))) {
        const [x] = cast.inputs;
        const { outDataType = "FLOAT32" } = cast.options;
        if (x?.type !== "UINT8") continue;
        const list = editor.before(cast);
        const floats = list.op("DEQUANTIZE", [x], { type: "FLOAT32", shape: x.shape });
        // A cast to int8 wraps an integer, and not a float.
        editor.replace(cast, [outDataType === "FLOAT32" ? floats : list.cast(list.cast(floats, "INT32"), outDataType)]);
      }
    });
  },
};
