import type { Child } from "hono/jsx";
import { grouped } from "../../base/text.ts";
import type { Value } from "../../store/declaration.ts";
import { Card, type CardProps } from "./cards.tsx";
import { count, Link, percent } from "./text.tsx";
import { type Markup, type Query, ROSTER_PATH } from "./visit.ts";

const RANKS_OPEN = 10;

/** Lists a table's column labels. A label that starts with # marks a column of numbers. */
export type Head = readonly string[];

interface TableProps {
  readonly name: string;
  readonly head: Head;
  readonly rows: readonly (readonly Child[])[];
  readonly ids?: readonly string[];
  /** The page opens at the row with this id. */
  readonly marked?: string;
}

/** On a narrow screen each row becomes a list of its cells, so that no column is lost. */
export function Table({ name, head, rows, ids, marked }: TableProps): Markup {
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
            <tr id={ids?.[row]} {...marked !== undefined && ids?.[row] === marked && { tabindex: -1, autofocus: true }}>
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
  /** This stands in for a list that has no rows. */
  readonly empty?: string;
}

/** `children` stand beside the list. */
export function Ranking({ rows, whole, empty = "None.", children, ...card }: RankingProps): Markup {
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
  const csv = (): Value[][] => [
    ["name", "count", "total", "share"],
    ...rows.map(({ name, nodes }) => [name, nodes, whole, nodes / whole]),
  ];
  return (
    <Card {...card} csv={csv}>
      <div class={children ? "beside" : undefined}>
        {children}
        <div>
          {rows.length === 0 ? <p class="empty">{empty}</p> : list(rows.slice(0, RANKS_OPEN), 1)}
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
