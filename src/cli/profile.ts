import type { Command } from "commander";
import { type ModelProfile, type Profile, type ProfileOptions, profile, type TimeShare } from "../index.js";
import { addDataOptions, addExamples, addReadOptions, libraryOptions, type ReadFlags, wholeNumber } from "./options.js";
import { noteLines, paint, report, safe, showProgress, table } from "./terminal.js";

const shownRows = 12;
const barWidth = 16;

export function registerProfile(program: Command): void {
  const command = program
    .command("profile")
    .description("measure a model's latency and where the time goes, or two models side by side")
    .argument("<model>", "a model file or SavedModel folder")
    .argument("[other]", "a model with the same inputs, such as its conversion")
    .option("--calls <number>", "how many calls to time (default: as many as fit in a second)", wholeNumber)
    .option("--trace <file>", "write a Chrome trace, for chrome://tracing or Perfetto");
  addReadOptions(addDataOptions(command)).action(
    async (model: string, other: string | undefined, flags: ReadFlags & ProfileOptions) => {
      const options = { ...libraryOptions(flags), onProgress: showProgress };
      report(await profile(other ? [model, other] : model, options), flags.json, describeProfile);
    },
  );
  addExamples(
    command,
    "profile model.onnx --dim time=200",
    "profile saved_model model.onnx --python python3 --trace t.json",
  );
}

function describeProfile({ sizes, models, notes }: Profile): string[] {
  const [first, second] = models.map((model) => model.latency.median);
  const speed = second ? [`${(Math.max(first, second) / Math.min(first, second)).toFixed(1)}×`] : [];
  const slowest = Math.max(first, second ?? 0);
  return [
    `${paint("bold", "Latency")} ${safe(`in ms, at ${sizes}`)}`,
    ...table(
      [
        ["", "engine", "calls", "fastest", "median"],
        ...models.map(({ name, engine, calls, latency: { fastest, median } }) => [
          ...[name, engine, String(calls), fastest.toFixed(3), median.toFixed(3)],
          bar(median / slowest),
        ]),
      ],
      [2, 3, 4],
    ),
    ...speed.map((ratio) => safe(`  ${models[1].name} is ${ratio} ${second < first ? "faster" : "slower"}`)),
    ...breakdown("By op", models, (model) => model.ops),
    ...breakdown("By layer", models, (model) => model.layers),
    ...models.flatMap(describeDelegation),
    ...noteLines(notes),
  ];
}

function describeDelegation({ name, outsideXnnpack }: ModelProfile): string[] {
  if (!outsideXnnpack) return [];
  const counts = outsideXnnpack.map((op) => `${op.name}×${op.count}`).join(" ");
  return ["", `${paint("bold", "Outside XNNPACK")} ${safe(`in ${name}: ${counts || "nothing"}`)}`];
}

/** Each model's largest shares, in columns side by side. A bar is a share of that model's own time. */
function breakdown(
  title: string,
  models: ModelProfile[],
  pick: (model: ModelProfile) => ModelProfile["ops"],
): string[] {
  const columns = models.map((model) => {
    const shares = pick(model);
    const rest = shares.slice(shownRows);
    const sum = (key: "nodes" | "milliseconds" | "share") => rest.reduce((total, row) => total + row[key], 0);
    const others = {
      name: `${rest.length} others`,
      nodes: sum("nodes"),
      milliseconds: sum("milliseconds"),
      share: sum("share"),
    };
    const rows = rest.length > 1 ? [...shares.slice(0, shownRows), others] : shares;
    const figure = ({ share, milliseconds }: TimeShare) =>
      model.isEstimate ? `${(100 * share).toFixed(1)}%` : milliseconds.toFixed(3);
    return [
      [shorten(model.name), "nodes", model.isEstimate ? "work" : "ms", ""],
      ...rows.map((row) => [shorten(row.name), String(row.nodes), figure(row), bar(row.share)]),
    ];
  });
  const height = Math.max(...columns.map((column) => column.length));
  const rows = Array.from({ length: height }, (_, row) => columns.flatMap((column) => column[row] ?? ["", "", "", ""]));
  return ["", paint("bold", title), ...table(rows, [1, 2, 5, 6])];
}

function shorten(name: string): string {
  return name.length > 28 ? `…${name.slice(-27)}` : name;
}

function bar(share: number): string {
  const eighths = Math.round(share * barWidth * 8);
  return "█".repeat(eighths >> 3) + " ▏▎▍▌▋▊▉"[eighths & 7];
}
