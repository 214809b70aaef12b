/** Formats numbers, times, addresses and links for the pages. */
import type { Child } from "hono/jsx";
import { grouped, percentText } from "../../base/text.ts";
import { bitcoins } from "../../bitcoin/amounts.ts";
import { type Markup, type Query, queryText, useVisit, WALLET_FORM_ID } from "./visit.ts";

/** Stands for a value that is not known. */
export const DASH = "–";

export const count = (value: number | bigint | null): string => value === null ? DASH : grouped(Number(value));

/** Formats a round amount in BTC, without its trailing zeros. */
export const coinWords = (satoshis: number): string => bitcoins(satoshis).replace(/\.?0+$/, "");

export function percent(part: number | bigint | null, whole: number | bigint | null = 1): string {
  return part === null || !whole ? DASH : percentText(100 * Number(part) / Number(whole), 1);
}

export const minuteOf = (time: string): string => time.slice(0, 16).replace("T", " ");

export function Time({ value }: { value: string }): Markup {
  return <time datetime={value}>{minuteOf(value)} UTC</time>;
}

export function Block({ height, time }: { height: number; time?: string | null }): Markup {
  return (
    <>
      block {grouped(height)}
      {time && [" (", <Time value={time} />, ")"]}
    </>
  );
}

/** Draws a link, or plain text if the HTML report has no such view. */
export function Link({ to, query, children }: { to?: string; query?: Query; children: Child }): Markup {
  const href = to && useVisit().href(to, query);
  return href === undefined ? <>{children}</> : <a href={href}>{children}</a>;
}

/** Links to this page with some of its parameters changed. */
export function QueryLink({ query, children }: { query: Query; children: Child }): Markup {
  const visit = useVisit();
  const changed = { ...visit.query, ...query };
  if (visit.sealedWallet === undefined) return <Link to={visit.path} query={changed}>{children}</Link>;
  return (
    <button type="submit" class="link" form={WALLET_FORM_ID} name="query" value={queryText(changed)}>{children}</button>
  );
}

/** Shows an address or an id in full. The page's script adds a button that copies it. */
export function Copyable({ text, to }: { text: string; to?: string }): Markup {
  return (
    <span class="copyable">
      <Link to={to}>{text}</Link>
    </span>
  );
}
