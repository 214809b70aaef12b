/** Helps to put a job's summary in words. */
import { type Counts, sum } from "../base/counts.ts";
import { grouped, printable } from "../base/text.ts";

const COUNTS_SHOWN = 4;

/** Joins the lines that apply. A line may hold a peer's text, so it is made safe for a terminal. */
export function lines(...all: (string | false | null | undefined)[]): string {
  return all.filter((line) => typeof line === "string").map(printable).join("\n");
}

/** Names the first few counts, which must be in order of size, and sums the rest. */
export function countsText(counts: Counts): string {
  const entries = Object.entries(counts);
  const rest = sum(entries.slice(COUNTS_SHOWN).map(([, count]) => count));
  const shown = entries.slice(0, COUNTS_SHOWN).map(([name, count]) => `${name} ${grouped(count)}`);
  return [...shown, ...rest > 0 ? [`others ${grouped(rest)}`] : []].join(", ");
}

export function publishedLine({ published_to }: { readonly published_to: string | null }): string {
  return published_to === null ? "Nothing was published" : `Published to ${published_to}`;
}
