/** Seeded random numbers: a counter, scrambled by MurmurHash3's finaliser. */
export class Random {
  constructor(private counter: number) {}

  /** On [0, 1). */
  uniform(): number {
    this.counter = (this.counter + 0x9e3779b9) | 0;
    let x = Math.imul(this.counter ^ (this.counter >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return ((x ^ (x >>> 16)) >>> 0) / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.uniform() * limit);
  }

  normal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.uniform())) * Math.cos(2 * Math.PI * this.uniform());
  }
}

/** Deals each of 0 … size - 1 once, in random order, and then starts over. */
export class Deck {
  private dealt = 0;
  /** A Fisher-Yates shuffle that stores only the places which it has touched. */
  private readonly moved = new Map<number, number>();

  constructor(
    private readonly size: number,
    private readonly random: Random,
  ) {}

  get exhausted(): boolean {
    return this.dealt >= this.size;
  }

  reset(): void {
    this.dealt = 0;
  }

  deal(): number {
    const top = this.dealt++ % this.size;
    if (top === 0) this.moved.clear();
    const place = top + this.random.below(this.size - top);
    const card = this.moved.get(place) ?? place;
    this.moved.set(place, this.moved.get(top) ?? top);
    return card;
  }
}
