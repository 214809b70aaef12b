/** With an `indent` of 0 it is one line. */
export function toJson(summary: object, indent = 2): string {
  // Amounts pass 2^53, and JSON itself has no such limit.
  const exact = JSON as typeof JSON & { rawJSON(text: string): unknown };
  return JSON.stringify(
    summary,
    (_key, value) => typeof value === "bigint" ? exact.rawJSON(String(value)) : value,
    indent,
  );
}
