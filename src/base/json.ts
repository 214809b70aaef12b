/** Wraps text so that `JSON.stringify` writes it unchanged. */
export const { rawJSON: rawJson } = JSON as typeof JSON & { rawJSON(text: string): unknown };

/** Returns a value that `JSON.stringify` writes with every digit, because amounts can exceed 2^53. */
export function exactNumber(value: bigint): unknown {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : rawJson(String(value));
}

/** Writes bigints as exact numbers. An `indent` of 0 gives a single line. */
export function toJson(summary: object, indent = 2): string {
  return JSON.stringify(summary, (_key, value) => typeof value === "bigint" ? exactNumber(value) : value, indent);
}
