import { describeOutput } from "../tasks/quantize/report.js";
import type { Quantization, WideLayer } from "../tasks/quantize/summary.js";
import { formatCount, safe, table } from "./terminal.js";

const MOST_LISTED = 8;

function describeSamples({ samples, engine, fedBack }: Quantization): string {
  const count = formatCount(samples.heldOut, samples.madeUp ? "made-up sample" : "sample");
  const state = fedBack.length > 0 ? `, with ${fedBack.map(({ input }) => input).join(", ")} fed back` : "";
  return safe(`Signal to noise on ${count}${samples.madeUp ? "" : " kept out of calibration"}${state}, in ${engine}:`);
}

const describeWide = ({ node, op, precision, weights, reason }: WideLayer) => [
  node || op,
  weights === "int8" ? precision : `${precision}, ${weights} weights`,
  reason,
];

export function describeQuantization(report: Quantization): string[] {
  const { outputs, layers, wide, samples } = report;
  const counts = Object.entries(layers).flatMap(([precision, count]) => (count > 0 ? `${count} ${precision}` : []));
  const more = wide.length - MOST_LISTED;
  return [
    describeSamples(report),
    ...table(outputs.map((output) => [describeOutput(output), `${output.signalToNoise.toFixed(1)} dB`])),
    ...(samples.madeUp ? ["Real inputs may give another figure. Pass some with --calibrate to measure it."] : []),
    `Layers: ${counts.join(", ") || "none"}.${wide.length > 0 ? " These stay wide:" : ""}`,
    ...table(wide.slice(0, MOST_LISTED).map(describeWide)),
    ...(more > 0 ? [`  and ${more} more, which --json lists`] : []),
  ];
}
