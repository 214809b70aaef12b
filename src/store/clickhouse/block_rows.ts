/** Writes the backing rows of `by block` tables, each of which holds a row and the one that it replaces. */
import type { DerivedRows, TableChanges } from "../block_engine.ts";
import { type Row, type Table, type Value, withWriteTime } from "../declaration.ts";
import type { Condition } from "../query.ts";
import { type ClickHouse, literal, newToken } from "./client.ts";
import { backingNameOf } from "./ddl.ts";
import { ClickHouseWriter } from "./writer.ts";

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
export async function writeChanges(
  client: ClickHouse,
  table: Table,
  { rows, removed, removedAt, before: known }: TableChanges,
  { time, ...batch }: Batch & { time: string },
): Promise<void> {
  if (rows.length + removed.length === 0) return;
  const [first, second] = table.key as [string, string?], gone = new Set(removed);
  const byKey = (all: readonly object[]): Map<string, Row> =>
    new Map((all as Row[]).map((row) => [table.key.map((name) => row[name]).join(), row]));
  const after = byKey(withWriteTime(table, rows, time));
  const among = (name: string, more: readonly Value[]): Condition => [name, "in", [
    ...new Set([...after.values().map((row) => row[name]!), ...more]),
  ]];
  const where = [among(first, removed)];
  if (second !== undefined && removed.length === 0) where.push(among(second, []));
  else if (removedAt !== undefined) where.push(among(second!, [removedAt]));
  const before = byKey(known ?? await new ClickHouseWriter(client).select(table, { where, unordered: true }));
  const isRemoved = (row: Row): boolean =>
    gone.has(row[first]!) && (removedAt === undefined || row[second!] === removedAt);
  const keys = new Set([...after.keys(), ...before.keys().filter((key) => isRemoved(before.get(key)!))]);
  await client.insert(
    backingNameOf(table),
    Array.from(keys, (key) => backingRow(table, batch, after.get(key), before.get(key))),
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
