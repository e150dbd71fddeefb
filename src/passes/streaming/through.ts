/** Ops through which time runs. Each works on a chunk as on the whole sequence, once its operands are equally late. */
import * as D from "../../graph/dim.js";
import { isInteger } from "../../graph/dtype.js";
import { refuse } from "../../graph/errors.js";
import { type Call, type ControlOp, splatOf, type Value } from "../../graph/graph.js";
import { type Role, strandsOfResult } from "../../ops/axes/map.js";
import { axisMapOf, isElementwise } from "../../ops/axes/queries.js";
import { regionEnds } from "../../ops/control.js";
import { definitionOf } from "../../ops/index.js";
import { holdsData } from "../../ops/operands.js";
import {
  countOf,
  type Flow,
  fixedValue,
  type Handler,
  type Line,
  like,
  paddedSurplus,
  type Site,
  type Stream,
  spanOf,
} from "./flow.js";
import { type Place, settled, settledDelay } from "./slide.js";
import { growingAxes, timeAxis } from "./timeline.js";

export const isStream = (flow: Flow): flow is Stream => flow.kind === "stream";

const isSteady = ({ line }: Stream) => line?.slope === 0;

const hasSameSteps = (x: Stream, y: Stream) =>
  x.steps === y.steps && paddedSurplus(x) === paddedSurplus(y) && D.same(x.outer, y.outer) && D.same(x.inner, y.inner);

/** The flows, with all streams among them holding the same steps. A skip connection waits here for the layers that look ahead. */
export function aligned(place: Place, flows: readonly Flow[]): { lead: Stream; operands: Flow[] } {
  const streams = flows.filter(isStream);
  const [first = streams[0], ...others] = streams.filter((x) => !isSteady(x));
  if (!others.every((x) => hasSameSteps(x, first))) refuse("it joins sequences whose steps do not belong together");
  const delay = Math.max(...[first, ...others].map(settledDelay));
  const lead = settled(place, first, delay);
  const align = (x: Stream): Stream => {
    if (x === first) return lead;
    if (!x.line || !isSteady(x)) return settled(place, x, delay);
    const { origin } = x.line;
    return { ...like(lead, place.b.broadcast(origin, origin.shape.with(x.axis, spanOf(lead))), x.axis), line: x.line };
  };
  return { lead, operands: flows.map((flow) => (isStream(flow) ? align(flow) : flow)) };
}

export const chunkOf = (flow: Flow): Value => (isStream(flow) ? flow.chunk : fixedValue(flow));

/** Refuses operands that are known only once the sequence has ended. */
function ensureKnown(flows: readonly Flow[]): void {
  for (const flow of flows) chunkOf(flow);
}

export const BACKWARD = "it runs backward, and so needs the whole sequence";

const REASONS: Record<Exclude<Role, "through">, string> = {
  reduced: "it combines all steps, and so needs the whole sequence",
  mixed: "each of its steps may depend on any other, and so needs the whole sequence",
  picked: "it picks steps at positions that do not follow the stream",
  windowed: "its window does not move evenly along the sequence",
  scanned: "it runs along the sequence in a way that has no state to carry",
};

/** The axis of time in each result. */
function resultAxes({ node, operands }: Site): number[] {
  ensureKnown(operands);
  const map = axisMapOf(node) ?? refuse("it cannot be computed from a part of the sequence");
  const strands = operands.flatMap((flow, i) => (isStream(flow) ? [map.operands[i]?.[flow.axis] ?? -1] : []));
  const [strand] = strands;
  if (strands.some((other) => other !== strand)) refuse("it relates every step to every other, as full attention does");
  const role = map.roles[strand] ?? "mixed";
  if (node.op === "reverse" && role !== "through") refuse(BACKWARD);
  if (role !== "through") refuse(REASONS[role]);
  for (const [i, { shape }] of node.inputs.entries()) {
    const size = shape[map.operands[i]?.indexOf(strand) ?? -1] ?? 1;
    if (isStream(operands[i]) || size === 1) continue;
    const name = D.nameOf(size);
    refuse(`it joins the sequence to a tensor of ${size} steps`, name && `If that is time too, add --stream ${name}=N`);
  }
  return node.outputs.map((_, i) => strandsOfResult(map, i).indexOf(strand));
}

const emit = ({ b, node }: Site, inputs: readonly Value[]) =>
  b.emit({ op: node.op, attrs: node.attrs, inputs } as Call);

/** The stream's padding, as it is behind an op that treats it like any other step. */
function paddingBehind(site: Site, x: Stream) {
  const { node, operands } = site;
  const { padding } = x;
  const others = operands.filter((flow, i) => flow !== x && holdsData(node, i));
  if (!padding || operands.filter(isStream).length > 1) return undefined;
  if (padding.mode !== "constant") return padding;
  if (definitionOf(node).moves) return others.every((flow) => fixedValue(flow) === padding.fill) ? padding : undefined;
  const isPointwise = isElementwise(node) || ["quantize", "dequantize", "fake_quantize"].includes(node.op);
  const scalars = operands.map((flow) => (flow === x ? padding.fill : fixedValue(flow)));
  if (!isPointwise || scalars.some(({ rank }) => rank > 0)) return undefined;
  // Roundings are never folded. They have a level for 0.
  const fill = splatOf(padding.fill) ?? Number.NaN;
  const isZero = node.op === "dequantize" ? fill === splatOf(scalars[2]) : node.op === "fake_quantize" && fill === 0;
  return { ...padding, fill: isZero ? site.b.zeros([], node.outputs[0].dtype) : emit(site, scalars)[0] };
}

/** By how much a result grows with each step, if all operands are lines or fixed. */
function slopeOf({ node }: Site, slopes: readonly number[], origins: readonly Value[]): number | undefined {
  const [p, q] = slopes;
  if (slopes.every((slope) => slope === 0)) return 0;
  if (!isInteger(node.outputs[0].dtype)) return undefined;
  if (node.op === "add") return p + q;
  if (node.op === "sub") return p - q;
  if (node.op === "mul") {
    const factor = splatOf(origins[p === 0 ? 0 : 1]);
    return factor === undefined || p * q !== 0 ? undefined : (p + q) * factor;
  }
  const keepsValues =
    node.op === "cast"
      ? ["int32", "int64"].includes(node.attrs.to)
      : ["squeeze", "unsqueeze", "transpose"].includes(node.op);
  return keepsValues ? p : undefined;
}

function lineBehind(site: Site): Line | undefined {
  const lines = site.operands.flatMap((flow) =>
    isStream(flow) ? (flow.line ?? []) : { origin: fixedValue(flow), slope: 0 },
  );
  if (lines.length < site.operands.length || site.node.outputs.length > 1) return undefined;
  const origins = lines.map(({ origin }) => origin);
  const slope = slopeOf(
    site,
    lines.map((line) => line.slope),
    origins,
  );
  return slope === undefined ? undefined : { origin: emit(site, origins)[0], slope };
}

export function through(site: Site): Stream[] {
  const axes = resultAxes(site);
  const [x] = site.operands.filter(isStream);
  const padding = paddingBehind(site, x);
  const { lead, operands } = padding ? { lead: x, operands: site.operands } : aligned(site, site.operands);
  const line = lineBehind(site);
  return emit(site, operands.map(chunkOf)).map((chunk, i) => ({ ...like(lead, chunk, axes[i]), padding, line }));
}

/** A branch, or a loop over something else, in whose regions time only runs through. */
export const throughRegions: Handler<ControlOp> = (site) => {
  const { b, node, memory } = site;
  ensureKnown(site.operands);
  const { lead, operands } = aligned(site, site.operands);
  // To a region, the pending steps are like all others.
  const inside = { ...lead, steps: countOf(lead), ahead: 0 };
  const { firstParameter, firstResult } = regionEnds(node);
  const call = { op: node.op, attrs: node.attrs, inputs: operands.map(chunkOf) } as Call<ControlOp>;
  const results = b.rebuild(call, (region, parameters) => {
    const flows = parameters.map((value, i): Flow => {
      const isStreamed = i >= firstParameter && isStream(operands[1 + i - firstParameter]);
      return isStreamed ? like(inside, value, timeAxis(region.inputs[i])) : { kind: "fixed", value };
    });
    return memory
      .inRegion(() => site.follow(region, flows))
      .map((flow, i) => {
        if (i < firstResult || growingAxes(node.outputs[i - firstResult]).length === 0) return fixedValue(flow);
        const keepsTime = isStream(flow) && !flow.padding && flow.delay === inside.delay && hasSameSteps(flow, inside);
        return keepsTime ? flow.chunk : refuse("it moves the sequence's steps inside a branch or a loop");
      });
  });
  return node.outputs.map((old, i) =>
    growingAxes(old).length > 0 ? like(lead, results[i], timeAxis(old)) : { kind: "fixed", value: results[i] },
  );
};
