import type { Child } from "hono/jsx";
import { grouped } from "../../base/text.ts";
import { Card, type CardProps } from "./cards.tsx";
import { count, Link, percent, QueryLink } from "./text.tsx";
import { type Markup, type Query, ROSTER_PATH, useVisit } from "./visit.ts";

const RANKS_OPEN = 10;

/** Lists a table's column labels. A label that starts with # marks a column of numbers. */
export type Head = readonly string[];

/** On a narrow screen each row becomes a list of its cells, so that no column is lost. */
export function Table(
  { name, head, rows, ids }: { name: string; head: Head; rows: readonly (readonly Child[])[]; ids?: readonly string[] },
): Markup {
  const columns = head.map((label) => ({
    label: label.replace(/^#/, ""),
    kind: label.startsWith("#") ? "number" : undefined,
  }));
  return (
    <div class={head.length > 4 ? "table broad" : "table"}>
      <table aria-label={name}>
        <thead>
          <tr>{columns.map(({ label, kind }) => <th scope="col" class={kind}>{label}</th>)}</tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr id={ids?.[row]}>
              {columns.map(({ label, kind }, column) => <td class={kind} data-label={label}>{cells[column]}</td>)}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Shows a percentage over a bar of that length. */
export function Share({ part, whole }: { part: number | bigint; whole: number | bigint | null }): Markup {
  return <span class="share" style={widthOf(part, whole)}>{percent(part, whole)}</span>;
}

const widthOf = (part: number | bigint, whole: number | bigint | null): string =>
  `--share:${whole ? (100 * Number(part) / Number(whole)).toFixed(1) : 0}%`;

export interface Ranked {
  readonly name: string;
  readonly nodes: number;
  /** This filter of the roster lists the nodes that are counted here. */
  readonly filter?: Query;
}

interface RankingProps extends Omit<CardProps, "csv"> {
  readonly rows: readonly Ranked[];
  readonly whole: number;
}

/** `children` stand beside the list. */
export function Ranking({ rows, whole, children, ...card }: RankingProps): Markup {
  const list = (some: readonly Ranked[], start: number): Markup => (
    <ol class="ranking" start={start}>
      {some.map(({ name, nodes, filter }) => (
        <li style={widthOf(nodes, whole)}>
          <bdi>
            <Link to={filter && ROSTER_PATH} query={filter}>{name}</Link>
          </bdi>
          <b>{count(nodes)}</b>
          <span>{percent(nodes, whole)}</span>
        </li>
      ))}
    </ol>
  );
  const rest = rows.slice(RANKS_OPEN);
  return (
    <Card {...card} csv={() => [["name", "count"], ...rows.map(({ name, nodes }) => [name, nodes])]}>
      <div class={children ? "beside" : undefined}>
        {children}
        <div>
          {rows.length === 0 ? <p class="empty">None.</p> : list(rows.slice(0, RANKS_OPEN), 1)}
          {rest.length > 0 && (
            <details>
              <summary>The other {grouped(rest.length)}</summary>
              {list(rest, RANKS_OPEN + 1)}
            </details>
          )}
        </div>
      </div>
    </Card>
  );
}

/** The form keeps this page's parameters, except those in `sets`. A form that takes free text must be a POST. */
export function Form(
  { sets, label, method, children }: { sets: readonly string[]; label: string; method?: "post"; children: Child },
): Markup {
  const { path, query, href, sealedWallet } = useVisit();
  const kept = Object.entries({ ...query, wallet: sealedWallet })
    .filter(([name, value]) => value !== undefined && !sets.includes(name));
  return (
    <form class="controls" method={sealedWallet === undefined ? method : "post"} action={href(path)} aria-label={label}>
      {kept.map(([name, value]) => <input type="hidden" name={name} value={value} />)}
      {children}
    </form>
  );
}

export function Select(
  { name, label, choices }: { name: string; label: string; choices: Readonly<Record<string, string>> },
): Markup {
  const chosen = useVisit().query[name] ?? "";
  return (
    <label>
      {label}
      <select name={name}>
        {Object.entries(choices).map(([value, words]) => (
          <option value={value} selected={value === chosen}>{words}</option>
        ))}
      </select>
    </label>
  );
}

/** The browser submits only what fits this pattern, so that a secret which is pasted by mistake enters no URL. */
const DATE_OR_BLOCK = {
  pattern: " *([0-9]|[Bb]lock)[0-9 :TZUC.+\\-]{0,40}",
  title: "A date, such as 2025-12-31",
  size: 11,
};

/** Unless `words` is set, the field takes only a date, a time or a block. */
export function Field(
  { name, label, hint, words }: { name: string; label: string; hint?: string; words?: true },
): Markup {
  return (
    <label>
      {label}
      <input
        name={name}
        value={useVisit().query[name]}
        placeholder={hint}
        spellcheck={false}
        {...words ? { size: 28 } : DATE_OR_BLOCK}
      />
    </label>
  );
}

/** `page` counts from 1. */
export function Pager({ page, size, total }: { page: number; size: number; total: number }): Markup {
  const pages = Math.max(1, Math.ceil(total / size));
  const first = (page - 1) * size + 1;
  const to = (other: number, words: string): Child =>
    other >= 1 && other <= pages && other !== page && (
      <QueryLink query={{ page: other, rank: undefined }}>{words}</QueryLink>
    );
  return (
    <nav class="pager" aria-label="Pages of the list">
      <output>
        {first > total
          ? `None of ${grouped(total)}`
          : `${grouped(first)}–${grouped(Math.min(total, page * size))} of ${grouped(total)}`}
      </output>
      {to(1, "First")}
      {to(page - 1, "Previous")}
      {to(page + 1, "Next")}
      {to(pages, "Last")}
      {pages > 1 && (
        <Form sets={["page", "rank"]} label="Jump to a page">
          <label>
            Page, of {grouped(pages)}
            <input name="page" type="number" min={1} max={pages} value={page} required />
          </label>
          <button type="submit">Go</button>
        </Form>
      )}
    </nav>
  );
}
