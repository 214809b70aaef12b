import { exactNumber } from "../../base/json.ts";

export const camelCase = (name: string): string => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

/** For rows that all have the same keys. The result needs only `JSON.stringify`, which is far faster than `toJson`. */
export function inCamelCase(rows: readonly object[]): object[] {
  const names = Object.keys(rows[0] ?? {}).map((name) => [name, camelCase(name)] as const);
  return rows.map((row) => {
    const renamed: Record<string, unknown> = {};
    for (const [name, camel] of names) {
      const value: unknown = row[name as keyof object];
      renamed[camel] = typeof value === "bigint" ? exactNumber(value) : value;
    }
    return renamed;
  });
}
