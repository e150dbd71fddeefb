/** The judges of a model's outputs. */
import { EvaluationError } from "../../graph/errors.js";
import type { Model } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";
import type { Sample } from "../samples/sampler.js";
import { hiddenScales } from "./cancellation.js";
import type { Difference } from "./compare.js";
import { outputsAfter } from "./dependence.js";
import type { Judge } from "./judge.js";
import { isFullPrecision, type Precision, precisionsOf, type WeightType } from "./precision.js";
import { noiseOfRounding } from "./rounded-weights.js";
import { levelsOf, SignalJudge } from "./signal-judge.js";
import { TypeJudge, ValueJudge } from "./value-judge.js";

export interface Request {
  readonly tolerance?: number;
  readonly weights?: WeightType;
}

/** The converted model may have this many times the noise that rounding gives the source, and this much besides. */
const ROUNDING = { margin: 6, least: 5e-4, draws: 6, work: 3e8 };

export class Panel {
  readonly judges = new Map<string, Judge>();
  /** The coarsest of the outputs' tolerances. */
  readonly tolerance: number;
  readonly isFullPrecision: boolean;
  private readonly random: Set<string>;
  /** The judges that go by signal only because of those weights. */
  private readonly provisional = new Map<string, SignalJudge>();

  /** `unannounced` is the narrow type of weights that the converted model has, and of which the user said nothing. */
  constructor(
    private readonly source: Model,
    { tolerance, weights }: Request,
    private readonly unannounced: WeightType | undefined,
  ) {
    this.random = outputsAfter(source, (node) => definitionOf(node).random === true);
    const asked = precisionsOf(source, weights);
    const precisions = precisionsOf(source, weights ?? this.unannounced);
    let scales: number[] | undefined;
    const judgeOf = (name: string, index: number, precision: Precision): Judge => {
      if (this.random.has(name)) return new TypeJudge();
      if (precision.by === "values") {
        return new ValueJudge(tolerance ?? precision.tolerance, () => {
          scales ??= hiddenScales(source.graph);
          return scales[index];
        });
      }
      const judge = new SignalJudge(tolerance ?? precision.tolerance, levelsOf(source.graph.outputs[index]));
      const own = asked.get(name);
      if (tolerance === undefined && own && isFullPrecision(own)) this.provisional.set(name, judge);
      return judge;
    };
    for (const [index, [name, precision]] of [...precisions].entries()) {
      this.judges.set(name, judgeOf(name, index, precision));
    }
    this.tolerance = tolerance ?? Math.max(...[...precisions.values()].map((each) => each.tolerance));
    this.isFullPrecision = [...precisions.values()].every(isFullPrecision);
  }

  /** What a file holds earns it no tolerance. It gets what the same rounding does to the source, on these samples. */
  measureRounding(samples: readonly { sample: Sample; work: number | undefined }[]): void {
    // A model too heavy for the interpreter keeps the tolerance of its type of weights.
    const affordable = samples.filter(({ work = 0 }) => work <= ROUNDING.work);
    const feeds = Array.from(
      { length: ROUNDING.draws },
      (_, draw) => affordable.at(draw % affordable.length)?.sample.feed ?? [],
    ).flat();
    const doubtful = [...this.provisional].filter(
      ([, { share, tolerance }]) => share > ROUNDING.least && share <= tolerance,
    );
    if (!this.unannounced || doubtful.length === 0 || feeds.length === 0) return;
    try {
      const shares = noiseOfRounding(this.source, this.unannounced, feeds);
      for (const [name, judge] of doubtful) {
        judge.tolerance = Math.min(judge.tolerance, ROUNDING.margin * (shares.get(name) ?? 0) + ROUNDING.least);
      }
    } catch (error) {
      // The source has an op that only a runtime can run.
      if (!(error instanceof EvaluationError)) throw error;
    }
  }

  verdicts(): (Difference & { name: string })[] {
    return [...this.judges].flatMap(([name, judge]) => {
      const verdict = judge.verdict();
      return verdict ? [{ name, ...verdict }] : [];
    });
  }

  notes(): string[] {
    const excused = [...this.judges].flatMap(([name, judge]) =>
      judge instanceof ValueJudge && judge.excused ? name : [],
    );
    const notes = [];
    if (this.random.size > 0) {
      notes.push(`Only the types of these random outputs were compared: ${[...this.random].join(", ")}.`);
    }
    if (excused.length > 0) {
      notes.push(
        `Some values of ${excused.join(", ")} are past the tolerance, and pass because the source's own hang as much on the last bits of its arithmetic.`,
      );
    }
    if (this.unannounced) {
      notes.push(
        `The converted model has ${this.unannounced} weights, so it may have as much noise as they give the source. --weights ${this.unannounced} says that they are meant.`,
      );
    }
    return notes;
  }
}
