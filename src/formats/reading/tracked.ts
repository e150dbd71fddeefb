import { refuse } from "../../graph/errors.js";

/**
 * A node's attributes, options or settings. It records which of them a translator has looked at, so that one which
 * might change the results is never ignored: a translator reads it, or says that it cannot matter, or is refused.
 */
export class Tracked<V> {
  readonly #read: Set<string>;

  /** `noun` is the format's word for an entry. What has been read from `base` counts as read here. */
  constructor(
    private readonly noun: "attribute" | "option" | "setting",
    readonly entries: ReadonlyMap<string, V>,
    base?: Tracked<V>,
  ) {
    this.#read = new Set(base ? base.#read : []);
  }

  get(name: string): V | undefined {
    this.#read.add(name);
    return this.entries.get(name);
  }

  /** For entries that cannot change this node's results. */
  ignore(...names: string[]): void {
    for (const name of names) this.#read.add(name);
  }

  /** `isHarmless` knows the entries that the format lets any translator pass over. */
  refuseUnread(isHarmless: (name: string, value: V) => boolean): void {
    const unread: string[] = [];
    for (const [name, value] of this.entries) if (!this.#read.has(name) && !isHarmless(name, value)) unread.push(name);
    if (unread.length === 1) refuse(`the ${this.noun} ${unread[0]} is not supported`);
    if (unread.length > 1) refuse(`the ${this.noun}s ${unread.sort().join(", ")} are not supported`);
  }
}
