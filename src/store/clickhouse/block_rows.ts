/** Writes the backing rows of `by block` tables, each of which holds a row and the one that it replaces. */
import { Buffer } from "node:buffer";
import { allOnceSettled } from "../../base/settled.ts";
import type { DerivedRows } from "../block_engine.ts";
import { type Row, type Table, toJsonValue, type Value, visibleColumns } from "../declaration.ts";
import type { RowChange, TableChanges } from "../view.ts";
import { type ClickHouse, compressed, literal, newDeduplicationToken, type Settings } from "./client.ts";
import { backingNameOf } from "./ddl.ts";

interface Batch {
  readonly build: string;
  readonly sequence: number;
}

function valueColumnsOf(table: Table): string[] {
  return visibleColumns(table).map(([name]) => name).filter((name) => !table.key.includes(name));
}

/** An image is one side of a backing row: `is_*` holds the new row, and `was_*` the row that it replaces. */
const imageColumnsOf = (table: Table): string[] => ["deleted", ...valueColumnsOf(table)];

/**
 * Collects a batch's backing rows, and keeps them compressed until they are sent. Readers see them after the commit.
 */
export class BatchRows {
  readonly #batch: Batch;
  readonly #pieces = new Map<Table, Promise<Uint8Array>[]>();

  constructor(batch: Batch) {
    this.#batch = batch;
  }

  add([table, changes]: TableChanges): void {
    const { build, sequence } = this.#batch;
    const values = valueColumnsOf(table);
    let text = "";
    for (const { after, before } of changes as readonly RowChange<Row>[]) {
      const cells: Value[] = [build, sequence];
      for (const name of table.key) cells.push((after ?? before)![name]!);
      for (const row of [after, before]) {
        cells.push(row === undefined);
        for (const name of values) cells.push(toJsonValue(row?.[name]));
      }
      text += `${JSON.stringify(cells)}\n`;
    }
    if (text !== "") this.#pieces.getOrInsert(table, []).push(compressed(text));
  }

  /** Sends each table's rows in one statement. */
  send(client: ClickHouse, settings?: Settings): Promise<void> {
    return allOnceSettled(Array.from(this.#pieces, async ([table, pieces]) => {
      const images = ["is_", "was_"].flatMap((side) => imageColumnsOf(table).map((name) => side + name));
      const columns = ["build", "sequence", ...table.key, ...images];
      await client.upload(
        `INSERT INTO ${backingNameOf(table)} (${columns.join(", ")}) FORMAT JSONCompactEachRow`,
        Buffer.concat(await Promise.all(pieces)),
        settings,
      );
    }));
  }
}

/** Reverts a batch: for each key that the batch wrote, the next batch restores the earlier row. */
export function revertBatch(client: ClickHouse, table: Table, { build, sequence }: Batch): Promise<void> {
  const earlier = imageColumnsOf(table).map((name) => `was_${name} AS is_${name}`);
  return client.command(
    `INSERT INTO ${backingNameOf(table)} SELECT * REPLACE (${sequence + 1} AS sequence, ${earlier.join(", ")})
     FROM (SELECT * FROM ${backingNameOf(table)} WHERE build = ${literal(build)} AND sequence = ${sequence})`,
  );
}

/** Replaces a build's rows in the `derived` tables, one table after another. */
export async function writeDerived(client: ClickHouse, { tables, pages }: DerivedRows, batch: Batch): Promise<void> {
  for (const table of tables) await client.dropPartitions(backingNameOf(table), `any(build) = ${literal(batch.build)}`);
  for (const [table, rows] of pages()) {
    const page = new BatchRows(batch);
    page.add([table, rows.map((after) => ({ after }))]);
    await page.send(client, newDeduplicationToken());
  }
}
