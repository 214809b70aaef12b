/** Numbers, times, addresses and links, as the pages write them. */
import type { Child } from "hono/jsx";
import { grouped } from "../../base/text.ts";
import { type Markup, type Query, useVisit } from "./visit.ts";

export const COIN = 100_000_000;
/** Stands for a value that is not known. */
export const DASH = "–";

export const count = (value: number | bigint | null): string => value === null ? DASH : grouped(Number(value));

/** Exact to the satoshi. */
export function bitcoins(satoshis: number | bigint): string {
  const size = BigInt(satoshis < 0 ? -satoshis : satoshis), coin = BigInt(COIN);
  return `${satoshis < 0 ? "−" : ""}${grouped(Number(size / coin))}.${String(size % coin).padStart(8, "0")}`;
}

/** A round amount, without its trailing zeros. */
export const coinWords = (satoshis: number): string => bitcoins(satoshis).replace(/\.?0+$/, "");

/** Only all is 100%, and only none is 0%. */
export function percent(part: number | bigint | null, whole: number | bigint | null = 1): string {
  if (part === null || !whole) return DASH;
  const share = 100 * Number(part) / Number(whole);
  return share > 0 && share < 0.05 ? "<0.1%" : share >= 99.95 && share < 100 ? ">99.9%" : `${share.toFixed(1)}%`;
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

/** Plain text where there is no such view. */
export function Link({ to, query, children }: { to?: string; query?: Query; children: Child }): Markup {
  const href = to && useVisit().href(to, query);
  return href === undefined ? <>{children}</> : <a href={href}>{children}</a>;
}

/** A link to this page with other parameters. */
export function Change({ query, children }: { query: Query; children: Child }): Markup {
  const visit = useVisit();
  return <Link to={visit.path} query={{ ...visit.query, ...query }}>{children}</Link>;
}

/** An address or an id, whole. The page's script gives it a button that copies it. */
export function Copyable({ text, to }: { text: string; to?: string }): Markup {
  return (
    <span class="copyable">
      <Link to={to}>{text}</Link>
    </span>
  );
}
