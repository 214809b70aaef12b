/** Writes the backing rows of `by block` tables, each of which holds a row and the one that it replaces. */
import type { DerivedRows } from "../block_engine.ts";
import { jsonValueOf, type Row, type Table, type Value, visibleColumns } from "../declaration.ts";
import type { RowChange, TableChanges } from "../view.ts";
import { type ClickHouse, literal, newToken, ROWS_PER_INSERT, type Settings } from "./client.ts";
import { backingNameOf } from "./ddl.ts";

interface Batch {
  readonly build: string;
  readonly sequence: number;
}

function valueColumnsOf(table: Table): string[] {
  return visibleColumns(table).map(([name]) => name).filter((name) => !table.key.includes(name));
}

/** Its rows show once the batch is committed. */
export async function writeChanges(
  client: ClickHouse,
  [table, changes]: TableChanges,
  { build, sequence }: Batch,
  settings?: () => Settings,
): Promise<void> {
  const values = valueColumnsOf(table);
  const image = ["deleted", ...values];
  const columns = [
    "build",
    "sequence",
    ...table.key,
    ...["is_", "was_"].flatMap((side) => image.map((name) => side + name)),
  ];
  const sql = `INSERT INTO ${backingNameOf(table)} (${columns.join(", ")}) FORMAT JSONCompactEachRow`;
  const lineOf = ({ after, before }: RowChange<Row>): string => {
    const cells: Value[] = [build, sequence];
    for (const name of table.key) cells.push((after ?? before)![name]!);
    for (const row of [after, before]) {
      cells.push(row === undefined);
      for (const name of values) cells.push(jsonValueOf(row?.[name]));
    }
    return JSON.stringify(cells);
  };
  let sending: Promise<void> | undefined;
  for (let start = 0; start < changes.length; start += ROWS_PER_INSERT) {
    // The server takes in the piece before meanwhile.
    const text = (changes.slice(start, start + ROWS_PER_INSERT) as RowChange<Row>[]).map(lineOf).join("\n");
    await sending;
    sending = client.uploadText(sql, text, settings?.());
    // A failure is reported when it is awaited.
    sending.catch(() => {});
  }
  await sending;
}

/** Gives each key that the batch wrote its earlier row again, in the next batch. */
export function takeBackChanges(client: ClickHouse, table: Table, { build, sequence }: Batch): Promise<void> {
  const values = ["deleted", ...valueColumnsOf(table)];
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
    await writeChanges(client, [table, rows.map((after) => ({ after }))], batch, newToken);
  }
}
