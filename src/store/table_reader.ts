import type { SqlRow } from "./sql.ts";

/** Published tables as of one moment. A table that is absent has no rows. */
export interface TableView {
  /** Every row, in the table's own order. Values have the same types from every engine. */
  pages(table: string): AsyncIterable<SqlRow[]>;
  /** The first rows, or with `last` the last ones, last first. */
  rows<Row = SqlRow>(table: string, options?: { limit?: number; last?: boolean }): Promise<Row[]>;
}

export interface TableReader {
  /** `tables` are those that `work` may read. The index's tables do not mix with others: they may be another file. */
  read<T>(tables: readonly string[], work: (view: TableView) => Promise<T>): Promise<T>;
}
