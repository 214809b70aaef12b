/** Writes the backing rows of `by block` tables, each of which holds a row and the one that it replaces. */
import type { DerivedRows } from "../block_engine.ts";
import { type Row, type Table, visibleColumns } from "../declaration.ts";
import type { TableChanges } from "../view.ts";
import { type ClickHouse, literal, newToken } from "./client.ts";
import { backingNameOf } from "./ddl.ts";

interface Batch {
  readonly build: string;
  readonly sequence: number;
}

/** At least one of `after` and `before` is a row. */
function backingRow({ key }: Table, batch: Batch, after: Row | undefined, before: Row | undefined): object {
  const stored: Record<string, unknown> = {
    ...batch,
    is_deleted: after === undefined,
    was_deleted: before === undefined,
  };
  for (const name in after) stored[key.includes(name) ? name : `is_${name}`] = after[name];
  for (const name in before) stored[key.includes(name) ? name : `was_${name}`] = before[name];
  return stored;
}

/** They show once the batch is committed. Writing them again changes nothing. */
export function writeChanges(client: ClickHouse, [table, changes]: TableChanges, batch: Batch): Promise<void> {
  const rows = changes.map(({ before, after }) => backingRow(table, batch, after as Row, before as Row));
  return client.insert(backingNameOf(table), rows);
}

/** Gives each key that the batch wrote its earlier row again, in the next batch. */
export function takeBackChanges(client: ClickHouse, table: Table, { build, sequence }: Batch): Promise<void> {
  const values = [
    "deleted",
    ...visibleColumns(table).map(([name]) => name).filter((name) => !table.key.includes(name)),
  ];
  const earlier = values.map((name) => `was_${name} AS is_${name}`);
  return client.command(
    `INSERT INTO ${backingNameOf(table)} SELECT * REPLACE (${sequence + 1} AS sequence, ${earlier.join(", ")})
     FROM (SELECT * FROM ${backingNameOf(table)} WHERE build = ${literal(build)} AND sequence = ${sequence})`,
  );
}

/** Replaces a build's rows, one table after another. */
export async function writeDerived(client: ClickHouse, { tables, pages }: DerivedRows, batch: Batch): Promise<void> {
  for (const table of tables) await client.dropPartitions(backingNameOf(table), `any(build) = ${literal(batch.build)}`);
  for (const [table, rows] of pages()) {
    const backingRows = rows.map((row) => backingRow(table, batch, row as Row, undefined));
    await client.insert(backingNameOf(table), backingRows, newToken);
  }
}
