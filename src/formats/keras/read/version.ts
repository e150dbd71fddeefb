/** Which Keras wrote a file, and what its layers did then. */
import { InvalidModelError } from "../../../graph/errors.js";

/** A version number, such as [2, 2, 4]. */
type Release = readonly number[];

function reaches(release: Release, since: Release): boolean {
  const differing = since.findIndex((part, i) => part !== (release[i] ?? 0));
  return differing < 0 || (release[differing] ?? 0) > since[differing];
}

/** A change to what a layer computes from the same settings. Keras 3 has all of them. */
export interface Change {
  /** The first TensorFlow whose `tf.keras` had it. */
  readonly tensorflow: Release;
  /** The first standalone Keras that had it, if one did. */
  readonly standalone?: Release;
  /** What the layer has done since, as the end of a sentence. */
  readonly effect: string;
}

/** `tf.keras` long wrote the number of the standalone Keras that it followed, so one number stands for several releases. */
function tensorflowReleases(keras: Release, writesRagged: boolean): [first: Release, last: Release] {
  const [major, minor] = keras;
  // biome-ignore format: a table
  const ranges: [from: Release, first: Release, last: Release][] = [
    [[2, 5], [major, minor], [major, minor]],
    [[2, 4], [2, 3], [2, 4]],
    [[2, 3], [2, 2], [2, 2]],
    writesRagged ? [[2, 2], [1, 15], [2, 1]] : [[2, 2], [1, 13], [2, 1]],
    [[2, 1, 6], [1, 9], [1, 12]],
  ];
  const [, first, last] = ranges.find(([from]) => reaches(keras, from)) ?? [keras, [1, 4], [1, 8]];
  return [first, last];
}

export interface Clues {
  readonly backend?: string;
  /** Whether an input has the setting `ragged`, which came with TensorFlow 1.15. */
  readonly writesRagged?: boolean;
}

export class Version {
  /** Keras up to 2.3, as a package of its own, had back ends such as Theano, and differed from `tf.keras`. */
  readonly standaloneBackend: string | undefined;
  private readonly release: Release;
  private readonly tensorflow: readonly [first: Release, last: Release];

  constructor(text: string, { backend = "tensorflow", writesRagged = false }: Clues = {}) {
    const [, ...parts] = /^([23])\.(\d+)(?:\.(\d+))?/.exec(text) ?? [];
    if (parts.length === 0) {
      throw new InvalidModelError(
        `The file was written by Keras ${text.slice(0, 20)}, and only Keras 2 and 3 are read. Load it and save it again with one of these.`,
      );
    }
    this.release = parts.map((part) => Number(part ?? 0));
    this.standaloneBackend = this.atLeast(2, 4) || text.includes("-tf") ? undefined : backend;
    this.tensorflow = tensorflowReleases(this.release, writesRagged);
  }

  /** By Keras's own number. */
  atLeast(...release: Release): boolean {
    return reaches(this.release, release);
  }

  /** Undefined where releases from before and after the change write the same file. */
  has({ tensorflow, standalone }: Change): boolean | undefined {
    if (this.standaloneBackend) return standalone !== undefined && this.atLeast(...standalone);
    const [first, last] = this.tensorflow.map((release) => reaches(release, tensorflow));
    return first === last ? first : undefined;
  }

  /** The releases of TensorFlow that may have written the file, such as "2.3 to 2.4". */
  get candidates(): string {
    return this.tensorflow.map((release) => release.join(".")).join(" to ");
  }
}
