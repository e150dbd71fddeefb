/** Text as people write it, with all that a tokeniser has to get right. */
import { indices } from "../../graph/shape.js";
import type { Random } from "./random.js";

const MOST_WORDS = 24;
const GAPS = [" ", " ", " ", " ", "  ", ", ", ". ", "\t", "\n", "! ", " (", "' ", "-", "<br />", "\u00a0"];
const ODD_WORDS = ["Élan", "naïve", "日本語", "don't", "3.14", "🙂"];

export function sentence(random: Random, word: () => string): string {
  const pick = <T>(items: readonly T[]) => items[random.below(items.length)];
  const spelled = () => {
    const plain = random.uniform() < 0.05 ? pick(ODD_WORDS) : word();
    return random.uniform() < 0.2 ? plain.toUpperCase() : plain;
  };
  const words = indices(1 + random.below(MOST_WORDS)).map(spelled);
  return words.reduce((text, next) => text + pick(GAPS) + next);
}
