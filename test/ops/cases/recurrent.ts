import type { Value } from "../../../src/graph/graph.js";
import type { Builder } from "../../../src/ops/builder/builder.js";
import type { Activation, RecurrentOp } from "../../../src/ops/recurrent.js";
import { type Case, graph, type Input, values, weights } from "../case.js";

const HIDDEN = 4;
const [SIGMOID, TANH] = [{ kind: "sigmoid" }, { kind: "tanh" }] as const;
const CELLS = {
  lstm: { gates: 4, defaults: { activations: [SIGMOID, TANH, TANH], peepholes: false, coupled: false } },
  gru: { gates: 3, defaults: { activations: [SIGMOID, TANH], resetAfter: true } },
  rnn: { gates: 1, defaults: { activations: [TANH] } },
};

/** Time runs down. The sequences have padding after, before and inside them, and the last has no steps. */
const MASK = values("bool", [1, 0, 1, 0, 1, 0, 0, 0, 1, 1, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0], [5, 4]);
const MASKS = { lengths: values("int32", [3, 5, 1, 0]), zeros: MASK, repeat: MASK };

function layer(b: Builder, op: RecurrentOp, given: object, x: Value, h: Value, ...mask: Value[]) {
  const attrs = { reverse: false, masking: "none", ...CELLS[op].defaults, ...given };
  const columns = CELLS[op].gates * HIDDEN;
  const parameters = [[3, columns], [HIDDEN, columns], [columns]].map((shape) => weights(b, shape, x.dtype));
  const peepholes = attrs.peepholes ? [weights(b, [3, HIDDEN])] : [];
  const extras = { lstm: [b.neg(h), ...peepholes], gru: [weights(b, [HIDDEN], x.dtype)], rnn: [] }[op];
  return b.ops(op, [x, ...parameters, h, ...extras, ...mask], attrs);
}

const OPERANDS: Input[] = ["float32[m, n, 3]", `float32[n, ${HIDDEN}]`];
const variant = (op: RecurrentOp, name: string, attrs: object) =>
  graph(`${op} ${name}`, OPERANDS, (b, x, h) => layer(b, op, attrs, x, h));

const ACTIVATIONS: readonly Activation[] = [
  ...(["relu", "softsign", "softplus"] as const).map((kind) => ({ kind })),
  ...(["leaky_relu", "thresholded_relu", "elu"] as const).map((kind) => ({ kind, alpha: 0.3 })),
  ...(["affine", "scaled_tanh"] as const).map((kind) => ({ kind, alpha: 0.6, beta: 0.4 })),
];
const HARD = { kind: "hard_sigmoid", alpha: 0.2, beta: 0.5 };

export const recurrent: Case[] = [
  ...(["lstm", "gru", "rnn"] as const).flatMap((op) => [
    variant(op, "forwards", {}),
    graph(`${op} for its last state`, OPERANDS, (b, x, h) => layer(b, op, {}, x, h).slice(-1)),
    variant(op, "backwards and clipped", { reverse: true, clip: 0.7 }),
    graph(`${op} from zeros`, OPERANDS.slice(0, 1), (b, x) =>
      layer(b, op, {}, x, b.zeros([x.shape[1], HIDDEN], "float32")),
    ),
    ...Object.entries(MASKS).map(([masking, mask]) =>
      graph(`${op} masked by ${masking}`, ["float32[5, 4, 3]", `float32[4, ${HIDDEN}]`, mask], (b, ...inputs) =>
        [false, true].flatMap((reverse) => layer(b, op, { masking, reverse }, ...inputs)),
      ),
    ),
  ]),
  graph("lstm with a random mask", [...OPERANDS, "bool[m, n]"], (b, ...inputs) =>
    layer(b, "lstm", { masking: "repeat" }, ...inputs),
  ),
  graph("lstm with lengths past the end", [...OPERANDS, ["int64[n]", 4, 14]], (b, ...inputs) =>
    layer(b, "lstm", { masking: "lengths" }, ...inputs),
  ),
  graph("lstm float16", ["float16[2, n, 3]", `float16[n, ${HIDDEN}]`], (b, ...inputs) =>
    layer(b, "lstm", {}, ...inputs),
  ),
  variant("lstm", "with peepholes", { peepholes: true }),
  variant("lstm", "with coupled gates", { coupled: true }),
  variant("gru", "that resets before", { resetAfter: false }),
  ...ACTIVATIONS.flatMap((f) => [
    variant("lstm", `with ${f.kind}`, { activations: [HARD, TANH, f] }),
    variant("gru", `with ${f.kind}`, { activations: [SIGMOID, f] }),
    variant("rnn", `with ${f.kind}`, { activations: [f] }),
  ]),
];
