/** Every op case on each device: it runs there whole with the right values, or is listed here as refused. */
import { replayAll } from "../ops/suite.js";
import { settingFor, tensorrt } from "./settings.js";

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"));

const WITHOUT_FIXED_SIZES = anyOf(
  /(of|at) nothing|no steps|^(shape|range of a size|split|slice|reduce_any|reduce_all)$|non_zero|suppress/,
  /given (shape|repeats|int|float32$|bounds|amounts|count|sizes)|the data picks|different sizes|fewer steps/,
  /while that stacks|that grows|list (edits|with|that (?!a loop reads))|ragged list/,
);
const REFUSED_ON_BOTH = anyOf(WITHOUT_FIXED_SIZES, /float64|uint64|strings|(bits|shifts) of int64|random numbers/);

const PAST_INT32 = /large int64/;
/** TFLite Micro's arithmetic gives the largest float in its place, and a shader's is the driver's choice. */
const INFINITIES = /functions of infinity/;

replayAll(
  "TFLite Micro",
  { ...(await settingFor("micro")), leftOut: anyOf(PAST_INT32, INFINITIES) },
  anyOf(REFUSED_ON_BOTH, /list that/),
);

replayAll(
  "the GPU accelerator",
  { ...(await settingFor("gpu")), leftOut: anyOf(PAST_INT32, INFINITIES) },
  anyOf(REFUSED_ON_BOTH, /^while/, /^(mod|rem) of (negative float32|fractions)/),
);

replayAll(
  "TensorRT's rules",
  tensorrt,
  anyOf(
    /\bu?int16|\bint8|uint64|float64|strings|^cast (from|wraps)/,
    /while that stacks|that grows|list that|ragged list|suppress/,
  ),
);
