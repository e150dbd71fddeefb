/**
 * Once XNNPACK has seen a copy whose two ends have one address, it skips that copy in all later calls. At the border of its
 * partition that happens where sizes are dynamic: all empty tensors have one address, and memory that grows during a call
 * may come to lie where an operand was. So LiteRT runs such a RESHAPE itself, which costs no more: XNNPACK takes no sizes in
 * int64, and LiteRT then reads them from the options.
 *
 *   FLOOR_MOD(RESHAPE(x[n, 6], int32 [-1, 2, 3]))   →   FLOOR_MOD(RESHAPE(x[n, 6], int64 [-1, 2, 3]))
 */
import { isStatic } from "../../../../../graph/shape.js";
import { Tensor } from "../../../../../graph/tensor.js";
import { subgraphPass } from "../../../operators/edit.js";
import { isOneOf } from "../../../operators/graph.js";
import { constantTensor } from "../../../operators/list.js";

/** The float operators that XNNPACK never takes. */
// biome-ignore format: one list
const runsInLiteRt = isOneOf(
  "ARG_MAX", "ARG_MIN", "ATAN2", "BROADCAST_TO", "CAST", "CONV_3D", "CUMSUM", "DYNAMIC_UPDATE_SLICE", "EQUAL", "FLOOR_MOD",
  "GATHER", "GATHER_ND", "IF", "LESS", "LESS_EQUAL", "LOCAL_RESPONSE_NORMALIZATION", "LOG", "LOG_SOFTMAX", "MIRROR_PAD",
  "NOT_EQUAL", "PADV2", "POW", "REDUCE_PROD", "RESIZE_NEAREST_NEIGHBOR", "REVERSE_SEQUENCE", "REVERSE_V2", "SCATTER_ND",
  "SELECT_V2", "SHAPE", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE", "TOPK_V2", "WHILE",
);

const COPIED = new Set(["FLOAT32", "INT8", "UINT8"]);

export const isolateReshapes = subgraphPass("isolate reshapes", (editor) => {
  const { operators } = editor;
  if (operators.every(({ outputs }) => outputs.every(({ shape }) => isStatic(shape)))) return;
  const fromInside = new Set(operators.filter((operator) => !runsInLiteRt(operator)).flatMap(({ outputs }) => outputs));
  for (const reshape of operators.slice(0, -1).filter(isOneOf("RESHAPE"))) {
    const [x, sizes] = reshape.inputs;
    const [y] = reshape.outputs;
    if (!x || !COPIED.has(y.type) || !sizes?.data || y.shape.length === 0) continue;
    const readers = editor.readers(y);
    const staysInside = editor.uses(y) === readers.length && !readers.some(runsInLiteRt);
    if (staysInside && fromInside.has(x)) continue;
    const newShape = sizes.data.numbers();
    const wide = constantTensor(Tensor.of("int64", sizes.data.shape, newShape));
    editor.update(reshape, { inputs: [x, wide], options: { newShape } });
  }
});
