/** A word as it has to stand in a command line, so that a name from a model stays a name. */
export const shellWord = (word: string): string =>
  /^[\w.,:=/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
