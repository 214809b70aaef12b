/** What `JSON.stringify` writes as just this text. */
export const { rawJSON: rawJson } = JSON as typeof JSON & { rawJSON(text: string): unknown };

/** What `JSON.stringify` writes as this very number. Amounts can exceed 2^53. */
export function exactNumber(value: bigint): unknown {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : rawJson(String(value));
}

/** With an `indent` of 0 it is one line. */
export function toJson(summary: object, indent = 2): string {
  return JSON.stringify(summary, (_key, value) => typeof value === "bigint" ? exactNumber(value) : value, indent);
}
