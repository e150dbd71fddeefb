import { circleTarget as target } from "../../../src/formats/circle/index.js";
import { replayAll } from "../../ops/suite.js";

const REFUSED = [
  // Dtypes, ranks and empty tensors that onert lacks.
  /int8|uint64|float16|float64|strings|^cast (from|wraps)|rank 7|(of|at) nothing|no steps/,
  /^(bits of|reduce_\w+|reduce_\w+ of large|arg_max and arg_min of tied|matmul) int64/,
  /one of them 0|^(shape|range of a size|split|slice|reduce_any|reduce_all)$/,
  // Sizes that are computed.
  /given (shape|repeats|int|float32$|bounds|amounts|sizes)|the data picks|different sizes|fewer steps|while that stacks|that grows|list (edits|with|that)|ragged list/,
  // Ops that onert or luci lacks.
  /random numbers|non_zero|top_k|scatter_\w+ (replace|of single)/,
];

replayAll(
  "Circle",
  { format: "circle", target, dynamic: false },
  new RegExp(REFUSED.map(({ source }) => source).join("|")),
);
