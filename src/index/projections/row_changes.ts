/** How a block's rows combine with the stored ones, and how that is undone. */
import { BitcensusError } from "../../base/errors.ts";
import type { BlockCommit, TableChanges } from "../../store/block_engine.ts";
import type { Row, Value } from "../../store/declaration.ts";
import { FIRST_IN_TRANSACTION, NONZERO } from "../../tally/record.ts";
import type { ProjectedColumn, ProjectedTable } from "./projection.ts";

const AMOUNT_MAX = 2n ** 63n - 1n;
/** In a journal, this line comes between one table's lines and the next's. */
const TABLE_SEPARATOR = "\n#\n";

export type RowChanges = Pick<BlockCommit, "changes" | "journal" | "heightsExact">;

/** One table's part in a block: what the block alone gives each address, and the stored rows of those addresses. */
export interface BlockRows extends ProjectedTable {
  readonly deltas: readonly Row[];
  readonly stored: ReadonlyMap<Value, Row>;
}

function rowOf(
  { table, columns }: ProjectedTable,
  address: Value,
  valueOf: (column: ProjectedColumn, position: number) => Value,
): Row {
  const row: Record<string, Value> = { [table.key[0]!]: address };
  columns.forEach((column, position) => row[column.name] = valueOf(column, position));
  return row;
}

/** `delta` is of a later block than `old`. */
function combined({ fold }: ProjectedColumn, old: Value, delta: Value): Value {
  if (fold === "min") return old ?? delta;
  if (fold === "max") return delta ?? old;
  return fold === "sum" ? (old as bigint ?? 0n) + (delta as bigint) : (old as number ?? 0) + (delta as number);
}

/** A journal has a line for each address: its row's columns, or the address alone if it had no row. */
function journalOf({ table, columns, deltas, stored }: BlockRows): string {
  return deltas.map((delta) => {
    const address = delta[table.key[0]!]!, old = stored.get(address);
    return old === undefined ? address : [address, ...columns.map(({ name }) => old[name])].join(",");
  }).join("\n");
}

export function applyBlock(tables: readonly BlockRows[]): RowChanges {
  const changes = tables.map((part): TableChanges => {
    const rows = part.deltas.map((delta) => {
      const address = delta[part.table.key[0]!]!, old = part.stored.get(address);
      return rowOf(part, address, (column) => {
        const value = combined(column, old?.[column.name] ?? null, delta[column.name]!);
        if (typeof value !== "bigint" || value <= AMOUNT_MAX) return value;
        throw new BitcensusError(`The totals of ${address} are too large for the table's 64-bit columns`);
      });
    });
    return { table: part.table.name, rows, removed: [], before: [...part.stored.values()] };
  });
  return { changes, journal: tables.map(journalOf).join(TABLE_SEPARATOR), heightsExact: true };
}

export function restoreFromJournal(tables: readonly ProjectedTable[], journal: string): RowChanges {
  const changes = journal.split(TABLE_SEPARATOR).map((text, index): TableChanges => {
    const part = tables[index]!;
    const lines = text === "" ? [] : text.split("\n").map((line) => line.split(","));
    const rows = lines.filter(({ length }) => length > 1).map(([address, ...texts]) =>
      rowOf(
        part,
        address!,
        ({ fold }, position) => texts[position] === "" ? null : (fold === "sum" ? BigInt : Number)(texts[position]!),
      )
    );
    return { table: part.table.name, rows, removed: lines.filter(({ length }) => length === 1).flat() };
  });
  return { changes, heightsExact: true };
}

/** A row without the block at `height`. Undefined if the stored row holds less than the block gave it. */
function withoutBlock(part: BlockRows, old: Row, delta: Row, height: number): Row | undefined {
  const rest = rowOf(part, old[part.table.key[0]!]!, ({ fold, name }) => {
    const value = old[name] as number | null;
    if (fold === "sum" || fold === "count") return value! - (delta[name] as number);
    // A first height is this block's, or is untouched. A last one is lost, and the block before is an upper bound.
    return value === null || value < height ? value : fold === "min" ? null : height - 1;
  });
  const totals = part.columns.filter(({ fold }) => fold === "sum" || fold === "count");
  if (totals.some(({ name }) => (rest[name] as number) < 0)) return undefined;
  // A height is null if a total shows that no event of its kind is left.
  const noneLeft = ({ when }: ProjectedColumn): boolean =>
    totals.some((total) => {
      const covers = total.fold === "sum" ? total.when | NONZERO : total.when;
      return !rest[total.name] && (when & covers) === covers;
    });
  return rowOf(
    part,
    old[part.table.key[0]!]!,
    (column) => !totals.includes(column) && noneLeft(column) ? null : rest[column.name]!,
  );
}

/**
 * Takes out a block that has no journal. Sums and counts stay exact, but last heights become upper bounds, unless `earlier`
 * has the first table's rows as they were.
 */
export function subtractBlock(
  tables: readonly BlockRows[],
  height: number,
  earlier?: ReadonlyMap<Value, Row>,
): RowChanges {
  const changes = tables.map((part, position): TableChanges => {
    const key = part.table.key[0]!;
    const rows = part.deltas.map((delta) => {
      const old = part.stored.get(delta[key]!);
      const row = old && withoutBlock(part, old, delta, height);
      if (row !== undefined) return position === 0 ? { ...row, ...earlier?.get(delta[key]!) } : row;
      throw new BitcensusError(
        `Cannot undo block ${height}: the index holds less for ${delta[key]} than that block gave it. Run index --full`,
      );
    });
    // A count of all events that reaches zero shows that the row is empty, even where a last height is only a bound.
    const isEmpty = (row: Row): boolean =>
      part.columns.every(({ fold, name }) => fold === "sum" || fold === "count" ? !row[name] : row[name] === null) ||
      part.columns.some(({ fold, when, name }) =>
        fold === "count" && (when & ~FIRST_IN_TRANSACTION) === 0 && row[name] === 0
      );
    return {
      table: part.table.name,
      rows: rows.filter((row) => !isEmpty(row)),
      removed: rows.filter(isEmpty).map((row) => row[key]!),
    };
  });
  return { changes, heightsExact: changes.slice(earlier ? 1 : 0).every(({ rows }) => rows.length === 0) };
}
