/** Implements the option `where`, which keeps only some of a series' items. */
import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import { SATOSHIS_PER_COIN } from "../../bitcoin/amounts.ts";
import type { Row } from "../../store/declaration.ts";

/** A note lists a key's values only if there are no more than this. */
const LISTED_VALUES_MAX = 20;

export type ItemCondition = readonly [key: string, value: string];

/** Takes conditions such as `client=Knots`, with commas between. */
export function parseWhere(where: string | undefined): ItemCondition[] {
  return (where?.split(",") ?? []).map((text) => {
    const [, name = "", value] = /^(.*?)=\s*(\S.*?)\s*$/.exec(text) ?? [];
    if (value === undefined) throw new UsageError(`where must be like client=Knots, not ${quoted(text)}`);
    const key = name.trim().replace(/(?<=[a-z])[A-Z]/g, "_$&").toLowerCase();
    // A terminal's table shows amounts in BTC, and people type what they see.
    const isInCoins = key.endsWith("_btc") && Number.isFinite(Number(value));
    return isInCoins
      ? [key.replace(/btc$/, "sat"), String(Math.round(Number(value) * SATOSHIS_PER_COIN))]
      : [key, value];
  });
}

export function meetsCondition(item: Row, [key, value]: ItemCondition): boolean {
  return String(item[key]).toLowerCase() === value.toLowerCase();
}

/** Keeps the items that meet every condition. If none does, the note says which condition left none. */
export function keepMatching(all: Row[], conditions: readonly ItemCondition[]): { items: Row[]; note?: string } {
  const [first] = all;
  if (first === undefined) return { items: all };
  const unknown = conditions.find(([key]) => !Object.hasOwn(first, key));
  if (unknown !== undefined) {
    throw new UsageError(`This series has no ${quoted(unknown[0])}. It has: ${Object.keys(first).join(", ")}`);
  }
  let items = all;
  for (const [key, value] of conditions) {
    const kept = items.filter((item) => meetsCondition(item, [key, value]));
    if (kept.length === 0) {
      const values = new Set(items.map((item) => item[key]));
      const others = values.size <= LISTED_VALUES_MAX ? `. There are: ${[...values].map(String).join(", ")}` : "";
      return { items: kept, note: `No item has ${key} ${quoted(value)}${others}` };
    }
    items = kept;
  }
  return { items };
}
