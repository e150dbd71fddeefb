import { formatType } from "../../graph/type.js";
import { type Allowance, compare, compareTypes, type Difference, gapBetween, worseOf } from "./compare.js";
import type { Answer, Judge } from "./judge.js";
import { magnitudesOf } from "./magnitudes.js";

/** The floor of the scale, for an output whose usual values are no smaller. It grows with a loud sample's amplitude. */
const USUAL_FLOOR = 0.01;
/** An element may be off by this many times as much as the source's own answers nearby are. */
const SLACK = 8;
/** Rounding errors add up along an axis. Up to this length, the tolerance covers that. */
const SHORT = 256;

/** Holds every element to the tolerance, except where the source is itself less certain than that. */
export class ValueJudge implements Judge {
  /** Whether any element passed only because the source is unstable there. */
  excused = false;
  private worst?: Difference;
  /** The largest value that the output has had, on inputs that were not extreme. */
  private usual = 0;

  /** `hiddenScale` is that of the numbers whose rounding errors the output carries. */
  constructor(
    private readonly tolerance: number,
    private readonly hiddenScale: () => number,
  ) {}

  async add(answer: Answer): Promise<boolean> {
    const { sample, want, got } = answer;
    if (!sample.isExtreme) this.usual = Math.max(this.usual, magnitudesOf(want).largestOrdinary);
    const allowance: Allowance = {
      tolerance: this.tolerance * Math.sqrt(Math.max(1, (sample.length ?? 0) / SHORT)),
      floor: this.floor() * Math.max(1, sample.amplitude ?? 1),
      mayOverflow: sample.isExtreme,
    };
    let difference = compare(want, got, allowance);
    if (difference.problem) {
      difference = await this.reconsider(answer, allowance, difference);
      this.excused ||= !difference.problem;
    }
    this.worst = worseOf(this.worst, difference);
    return difference.problem !== undefined;
  }

  verdict(): Difference | undefined {
    return this.worst;
  }

  private floor(): number {
    if (this.usual >= USUAL_FLOOR) return USUAL_FLOOR;
    return Math.min(USUAL_FLOOR, Math.max(this.usual, USUAL_FLOOR * this.hiddenScale()));
  }

  /** Near a tie, a threshold or a cancellation, the source's own answer hangs on the last bits of its inputs. */
  private async reconsider(answer: Answer, allowance: Allowance, strict: Difference): Promise<Difference> {
    const { want, got } = answer;
    const nearby = await answer.nearby();
    if (compareTypes(want, got)) {
      const shapeIsUnstable = nearby.some((other) => formatType(other) === formatType(got));
      return shapeIsUnstable ? { largestError: 0, largestValue: 0 } : strict;
    }
    const slack = new Float64Array(want.size);
    for (const other of nearby.filter((each) => !compareTypes(want, each))) {
      for (let i = 0; i < slack.length; i++) {
        slack[i] = Math.max(slack[i], SLACK * gapBetween(want.data[i], other.data[i]));
      }
    }
    return compare(want, got, { ...allowance, slack });
  }
}

/** Of an output that is random, only the dtype and the rank can be compared. */
export class TypeJudge implements Judge {
  private worst?: Difference;

  async add({ want, got }: Answer): Promise<boolean> {
    const alike = want.dtype === got.dtype && want.shape.length === got.shape.length;
    const mismatch = alike ? undefined : compareTypes(want, got);
    this.worst = worseOf(this.worst, mismatch ?? { largestError: 0, largestValue: magnitudesOf(want).largest });
    return mismatch !== undefined;
  }

  verdict(): Difference | undefined {
    return this.worst;
  }
}
