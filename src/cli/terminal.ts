/** Control codes, and the marks that reorder or break a line. Names from a model may hold any of them. */
const unsafe = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

const spellOut = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** One line of text that cannot act on the terminal. */
export function safe(text: string): string {
  return text.replace(unsafe, spellOut);
}

export function safeLines(text: string): string {
  return text.split("\n").map(safe).join("\n");
}

const colours = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

/** Makes `text` safe, and colours it on a terminal unless NO_COLOR is set. */
export function paint(colour: keyof typeof colours, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return isTerminal(stream) && !process.env.NO_COLOR ? `\x1b[${colours[colour]}m${safe(text)}\x1b[0m` : safe(text);
}

/** Prints `result` as JSON, or as the lines that `describe` makes of it, which must be safe. */
export function report<T>(result: T, json: boolean | undefined, describe: (result: T) => string[]): void {
  clearProgress();
  const nonFinite = (_: string, value: unknown) =>
    typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
  console.log(json ? safeLines(JSON.stringify(result, nonFinite, 2)) : describe(result).join("\n"));
}

/** Shows the current step on one line of a terminal. The work is synchronous, so there is no spinner to turn. */
export function showProgress(step: string): void {
  if (!isTerminal(process.stderr)) return;
  process.stderr.write(`\r\x1b[K${safe(`${step}…`).slice(0, (process.stderr.columns || 80) - 1)}`);
}

export function clearProgress(): void {
  if (isTerminal(process.stderr)) process.stderr.write("\r\x1b[K");
}

/** Safe, indented lines with their columns aligned; those in `right` to the right. */
export function table(rows: readonly (readonly string[])[], right: readonly number[] = []): string[] {
  const cells = rows.map((row) => row.map(safe));
  const widths: number[] = [];
  for (const row of cells) for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  const pad = (cell: string, i: number) => (right.includes(i) ? cell.padStart(widths[i]) : cell.padEnd(widths[i]));
  return cells.map((row) => `  ${row.map(pad).join("  ")}`.trimEnd());
}

/** `words` in indented lines of at most 100 columns. */
export function wrap(words: readonly string[]): string[] {
  const lines: string[] = [];
  for (const word of words.map(safe)) {
    const last = lines.length - 1;
    if (last >= 0 && lines[last].length + word.length < 100) lines[last] += ` ${word}`;
    else lines.push(`  ${word}`);
  }
  return lines;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return power === 0 ? `${bytes} B` : `${(bytes / 1000 ** power).toFixed(1)} ${"kMG"[power - 1]}B`;
}

export function formatCount(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}

export function noteLines(notes: readonly string[]): string[] {
  return notes.map((note) => `${paint("yellow", "Note:")} ${safe(note)}`);
}
