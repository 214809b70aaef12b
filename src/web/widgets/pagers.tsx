/** Puts a list's length and its controls above and below it. Each control lands on the list's card. */
import type { Child } from "hono/jsx";
import { must, text } from "../../base/options.ts";
import { grouped } from "../../base/text.ts";
import { PAGING, parseCursor } from "../../queries/paging.ts";
import { Form } from "./forms.tsx";
import { QueryLink } from "./text.tsx";
import { type Markup, type Query, useVisit } from "./visit.ts";

/** This many positions fit in the longest parameter that the server takes. */
const TRAIL_MAX = 18;

/**
 * A cursor leads only to older rows. So `newer` holds the number of the page, and the positions of the last few pages
 * before it, with dots between.
 */
export const CURSOR_QUERY = {
  cursor: PAGING.cursor,
  newer: text("text", "the way back", {
    check: must("one that an earlier page gave", (value) => /^\d{1,9}(\.\d{1,9}-\d{1,9})*$/.test(value)),
  }),
};

interface PagedProps {
  /** This is the id of the list's card. */
  readonly target: string;
  /** This follows the controls above the list. */
  readonly more?: Child;
  readonly children: Child;
}

export function Between({ controls, more, children }: Omit<PagedProps, "target"> & { controls: Child }): Markup {
  return (
    <>
      <nav class="pager" aria-label="Pages, above the list">{controls}{more}</nav>
      {children}
      <nav class="pager" aria-label="Pages, below the list">{controls}</nav>
    </>
  );
}

/** `page` counts from 1. */
export function NumberedPages(
  { page, size, total, target, more, children }: PagedProps & { page: number; size: number; total: number },
): Markup {
  const pages = Math.max(1, Math.ceil(total / size));
  const first = (page - 1) * size + 1;
  const shown = first > total ? "None" : `${grouped(first)}–${grouped(Math.min(total, page * size))}`;
  const links = Object.entries({ First: 1, Previous: page - 1, Next: page + 1, Last: pages })
    .filter(([, other]) => other >= 1 && other <= pages && other !== page)
    .map(([words, other]) => <QueryLink query={{ page: other, rank: undefined }} target={target}>{words}</QueryLink>);
  const jump = pages > 1 && (
    <Form sets={["rank"]} label="Jump to a page" target={target}>
      <label>
        Page, of {grouped(pages)}
        <input name="page" type="number" min={1} max={pages} value={page} required />
      </label>
      <button type="submit">Go</button>
    </Form>
  );
  return (
    <Between controls={[<output>{shown} of {grouped(total)}</output>, links]} more={[jump, more]}>{children}</Between>
  );
}

export interface CursorProps extends PagedProps {
  readonly list: string;
  readonly next: string | null;
  /** Names the rows in the plural. */
  readonly what: string;
  readonly size: number;
  /** This page has this many rows. */
  readonly shown: number;
  /** The whole list has this many rows, if that is known before its last page. */
  readonly total?: number;
}

export function CursorPages({ list, next, what, size, shown, total, target, more, children }: CursorProps): Markup {
  const { query } = useVisit();
  const cursor = parseCursor(query.cursor as string | undefined);
  const [number, ...trail] = String(cursor === undefined ? 1 : query.newer ?? "").split(".");
  // A cursor that did not come from a page's link does not say how many rows came before.
  const page = Number(number) || undefined;
  const link = (words: string, other: Query): Child => (
    <QueryLink query={{ list, cursor: undefined, newer: undefined, ...other }} target={target}>{words}</QueryLink>
  );
  const newer = trail.length > 0
    ? { cursor: `${trail.at(-1)}-${cursor!.anchor}`, newer: [page! - 1, ...trail.slice(0, -1)].join(".") }
    : page === 2 && {};
  const wayBack = [...trail, ...cursor ? [`${cursor.start}-${cursor.skip}`] : []].slice(-TRAIL_MAX);
  const length = total ?? (next === null && page !== undefined ? (page - 1) * size + shown : undefined);
  const place = page && `Page ${grouped(page)}${length ? ` of ${grouped(Math.ceil(length / size))}` : ""}`;
  const controls = [
    <output>{[length !== undefined && `${what}: ${grouped(length)}`, place].filter(Boolean).join(". ")}</output>,
    cursor !== undefined && link("Newest", {}),
    newer && link("Newer", newer),
    next !== null && link("Older", { cursor: next, newer: page && [page + 1, ...wayBack].join(".") }),
  ];
  return <Between controls={controls} more={more}>{children}</Between>;
}
