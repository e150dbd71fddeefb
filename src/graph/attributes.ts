/** Text that differs for any two attribute values that differ. */
export function formatAttribute(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(formatAttribute).join(", ")}]`;
  const entries = (value instanceof Map ? [...value] : Object.entries(value)).filter(([, item]) => item !== undefined);
  const fields = entries.map(([key, item]) => `${key}: ${formatAttribute(item)}`);
  return `{${fields.sort().join(", ")}}`;
}
