import { ASSUMES_ELEMENTS } from "../../graph/limits.js";

/** Whether a reader is to spend ops on what differs only where a dynamic size is 0. If not, the summary says so. */
export function heedsEmpty(allowEmpty: boolean | undefined, reading: { note(sentence: string): void }): boolean {
  if (!allowEmpty) reading.note(ASSUMES_ELEMENTS);
  return allowEmpty ?? false;
}
