/** Hands out names that are unique within one namespace of a file. */
export class Names {
  /** For each name that is taken, the last number that was tried after it. */
  readonly #taken = new Map<string, number>();

  constructor(reserved: Iterable<string> = []) {
    for (const name of reserved) this.#taken.set(name, 1);
  }

  /** `wanted` itself the first time, and then `wanted__2`, `wanted__3`… */
  claim(wanted: string): string {
    let name = wanted;
    let count = this.#taken.get(wanted) ?? 1;
    while (this.#taken.has(name)) name = `${wanted}__${++count}`;
    this.#taken.set(name, 1).set(wanted, count);
    return name;
  }
}
