// What quantising has cost: the error of each output, and a bar for each layer.
import type { LayerError, Quantization } from "../../src/tasks/quantize/summary.js";
import { button, counted, html } from "../dom.js";
import { table } from "./model.js";

/** A layer that leaves so many decibels more than the bound asks for gets no bar. */
const RANGE = 40;

const decibels = (value: number) => (Number.isFinite(value) ? `${value.toFixed(1)} dB` : "exact");

function layerChart(layers: readonly LayerError[], minSnr: number, onNode: (name: string) => void): HTMLElement {
  const rows = layers.map(({ node, op, precision, signalToNoise }) => {
    const bar = html("div", { className: `bar ${precision}` });
    bar.style.width = `${100 * Math.min(Math.max((minSnr + RANGE - signalToNoise) / RANGE, 0), 1)}%`;
    return [
      button(`${op} ${node}`, () => onNode(node), { className: "link" }),
      html("div", { className: "track" }, bar),
      `${decibels(signalToNoise)}, ${precision}`,
    ];
  });
  const caption = `Error by layer: what rounding it alone to 8 bits leaves, and what it computes in. A full bar is ${minSnr} dB.`;
  return html("figure", { className: "chart" }, html("figcaption", {}, caption), table("Error by layer", rows));
}

export function describeQuantization(report: Quantization, onNode: (name: string) => void): HTMLElement {
  const { samples, outputs, engine, errorByLayer = [], minSnr } = report;
  const tested = counted(samples.heldOut, samples.madeUp ? "made-up sample" : "held-out sample");
  const rows = outputs.map(({ name, signalToNoise }) => [name, html("code", {}, decibels(signalToNoise))]);
  return html(
    "div",
    { id: "quantization" },
    html("p", { className: "muted" }, `Signal to noise on ${tested}, in ${engine}:`),
    table("Signal to noise", rows),
    errorByLayer.length > 0 && layerChart(errorByLayer, minSnr, onNode),
  );
}
