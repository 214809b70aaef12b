/**
 * A projection says how each column of a table follows from what happens to an address. The build and the follower both
 * run on it, so they cannot disagree.
 */
import { type Table, visibleColumns } from "../../store/declaration.ts";
import type { TableBatch } from "../../store/row_batch.ts";
import { type Aggregate, RecordLayout } from "../../tally/record.ts";
import { filterRecords, type RecordBatch } from "../../tally/sorted_records.ts";

/** An address has a row once any of its aggregates has taken in an event that changes it. */
export interface Projection {
  /** A `by block` table whose key is the address. */
  readonly table: Table;
  /** For each column but the key and the write time. A sum needs a `bigint` column, and the others an `int`. */
  readonly aggregates: Readonly<Record<string, Aggregate>>;
}

export interface ProjectedColumn extends Aggregate {
  readonly name: string;
  /** Its place among the record's aggregates. */
  readonly index: number;
}

export interface ProjectedTable {
  readonly table: Table;
  /** In the table's order. */
  readonly columns: readonly ProjectedColumn[];
}

/** The newest store format that any part of the projections needs. */
export function formatOf(projections: readonly Projection[]): number {
  return Math.max(
    1,
    ...projections.flatMap(({ table }) => [table, ...Object.values(table.columns)].map(({ since = 1 }) => since)),
  );
}

/** Several projections that share one record, so that one pass over the blocks fills all their tables. */
export class ProjectionSet {
  readonly layout: RecordLayout;
  readonly tables: readonly ProjectedTable[];

  /** Tables and columns of a later `format` are left out: an index that was built without them lacks their past. */
  constructor(projections: readonly Projection[], format: number = formatOf(projections)) {
    let index = 0;
    this.tables = projections.filter(({ table }) => (table.since ?? 1) <= format).map(({ table, aggregates }) => ({
      table,
      columns: visibleColumns(table)
        .filter(([name, { writeTime, since = 1 }]) => !table.key.includes(name) && !writeTime && since <= format)
        .map(([name, { type }]) => {
          const aggregate = aggregates[name];
          if (type !== (aggregate?.fold === "sum" ? "bigint" : "int") || aggregate === undefined) {
            throw new Error(`${table.name}.${name} has no aggregate that gives a ${type}`);
          }
          return { ...aggregate, name, index: index++ };
        }),
    }));
    this.layout = new RecordLayout(
      this.tables.flatMap(({ columns }) => columns.map(({ fold, when }) => ({ fold, when }))),
    );
  }

  /** Each table's share of the records: those that give it a row. */
  batchesOf(records: RecordBatch): TableBatch[] {
    const { offsets, empty } = this.layout;
    return this.tables.map(({ table, columns }, position) => {
      const [start, end] = [offsets[columns[0]!.index]!, offsets[columns.at(-1)!.index + 1] ?? empty.length];
      const hasRow = (at: number): boolean => {
        for (let word = start; word < end; word++) if (records.words[at + word] !== empty[word]) return true;
        return false;
      };
      return {
        table,
        // The totals come first, and every address has a row there.
        records: position === 0 ? records : filterRecords(records, hasRow),
        offsets: Object.fromEntries(columns.map(({ name, index }) => [name, offsets[index]!])),
      };
    });
  }
}
