import { UsageError } from "../graph/errors.js";

/**
 * One section of an INI file, read as Python's `configparser` reads it: `key = value` or `key: value`, comments on lines
 * of their own, indented continuation lines, a `[DEFAULT]` section, and `%(key)s` references.
 * `[DEFAULT]` serves other sections too, so only the `known` keys are taken from it.
 */
export function readIniSection(
  text: string,
  section: string,
  known: readonly string[],
  label: string,
): Map<string, string> {
  const sections = new Map<string, Map<string, string>>();
  let entries: Map<string, string> | undefined;
  let last: { key: string; indent: number } | undefined;
  for (const [index, raw] of text.split(/\r\n|\r|\n/).entries()) {
    const line = raw.trim();
    if (line === "" || /^[#;]/.test(line)) continue;
    const fail = (problem: string) => new UsageError(`${label}, line ${index + 1}: ${problem}`);
    const indent = raw.search(/\S/);
    const header = /^\[(.+)\]/.exec(line)?.[1];
    const separator = line.search(/[=:]/);
    if (entries && last && indent > last.indent) {
      entries.set(last.key, `${entries.get(last.key)}\n${line}`.trim());
    } else if (header) {
      if (sections.has(header)) throw fail(`the section [${header}] appears twice`);
      entries = new Map();
      last = undefined;
      sections.set(header, entries);
    } else {
      if (!entries) throw fail(`expected a [section] before "${line.slice(0, 60)}"`);
      if (separator < 1) throw fail(`expected key=value, not "${line.slice(0, 60)}"`);
      last = { key: line.slice(0, separator).trim(), indent };
      if (entries.has(last.key)) throw fail(`the key ${last.key} appears twice`);
      entries.set(last.key, line.slice(separator + 1).trim());
    }
  }
  const own = sections.get(section);
  if (!own) throw new UsageError(`${label} has no [${section}] section`);
  const values = new Map([...(sections.get("DEFAULT") ?? []), ...own]);
  const expand = (value: string, depth: number): string =>
    value.replace(/%%|%\(([^)]*)\)s/g, (match, key?: string) => {
      if (key === undefined) return "%";
      const referenced = values.get(key);
      if (referenced === undefined || depth > 4) throw new UsageError(`${label}: cannot resolve ${match}`);
      return expand(referenced, depth + 1);
    });
  const inherited = [...values.keys()].filter((key) => known.includes(key));
  return new Map([...inherited, ...own.keys()].map((key) => [key, expand(values.get(key) ?? "", 0)]));
}
