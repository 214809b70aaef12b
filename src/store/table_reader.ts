import type { SqlRow } from "./sql.ts";

export interface Selection {
  readonly limit?: number;
  /** The last rows, last first. */
  readonly last?: boolean;
  /** A condition that every engine understands. Never someone else's text. */
  readonly where?: string;
}

/** Published tables as of one moment. A table that is absent has no rows. */
export interface TableView {
  /** Every row, in the table's own order. Values have the same types from every engine. */
  pages(table: string): AsyncIterable<SqlRow[]>;
  rows<Row = SqlRow>(table: string, selection?: Selection): Promise<Row[]>;
}

export interface TableReader {
  /** `tables` are those that `work` may read. The index's tables do not mix with others: they may be another file. */
  read<T>(tables: readonly string[], work: (view: TableView) => Promise<T>): Promise<T>;
}
