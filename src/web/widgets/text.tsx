/** Formats numbers, times, addresses and links for the pages. */
import type { Child } from "hono/jsx";
import { grouped, percentText } from "../../base/text.ts";
import { bitcoins } from "../../bitcoin/amounts.ts";
import { datedHref, type Markup, type Query, queryText, useVisit, WALLET_FORM_ID } from "./visit.ts";

/** Stands for a value that is not known. */
export const DASH = "–";
const DECIMALS_MAX = 7;

export const count = (value: number | bigint | null): string => value === null ? DASH : grouped(Number(value));

/** Formats a round amount in BTC, without its trailing zeros. */
export const coinWords = (satoshis: number): string => bitcoins(satoshis).replace(/\.?0+$/, "");

/** A share near 0% or 100% gets the decimals that tell it from those, since most of mainnet's shares are that small. */
export function percent(part: number | bigint | null, whole: number | bigint | null = 1): string {
  if (part === null || !whole) return DASH;
  const percentage = 100 * Number(part) / Number(whole);
  const margin = Math.min(percentage, Math.abs(100 - percentage));
  const decimals = margin === 0 ? 1 : 1 - Math.floor(Math.log10(margin));
  return percentText(percentage, Math.max(1, Math.min(DECIMALS_MAX, decimals)));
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

interface LinkProps {
  readonly query?: Query;
  /** The browser scrolls to the part with this id, and moves the focus there. */
  readonly target?: string;
  readonly children: Child;
}

/** Draws a link that keeps the page's date, or plain text if the HTML report has no such view. */
export function Link({ to, query, target, children }: LinkProps & { to?: string }): Markup {
  const href = to && datedHref(useVisit(), to, query, target);
  return href === undefined ? <>{children}</> : <a href={href}>{children}</a>;
}

/** Links to this page with some of its parameters changed. */
export function QueryLink({ query, target, children }: LinkProps): Markup {
  const visit = useVisit();
  const changed = { ...visit.query, ...query };
  if (visit.sealedWallet === undefined) return <a href={visit.href(visit.path, changed, target)}>{children}</a>;
  const action = visit.href(visit.path, {}, target);
  return (
    <button
      type="submit"
      class="link"
      form={WALLET_FORM_ID}
      formaction={action}
      name="query"
      value={queryText(changed)}
    >
      {children}
    </button>
  );
}

/** Shows an address or an id in full. The page's script adds a button that copies it. */
export function Copyable({ text, to, query }: { text: string; to?: string; query?: Query }): Markup {
  return (
    <span class="copyable">
      <Link to={to} query={query}>{text}</Link>
    </span>
  );
}
