import { Buffer } from "node:buffer";
import { BitcensusError } from "../base/errors.ts";
import { grouped } from "../base/text.ts";
import { type ClickHouse, literal } from "./clickhouse.ts";
import { type CommittedTip, readCommit } from "./clickhouse_reader.ts";
import { readMeta, writeMeta } from "./clickhouse_tables.ts";
import { BuildReplacedError, type IndexBuild } from "./index_store.ts";
import { type AddressRow, type RowBatch, rowsOf } from "./row_batch.ts";
import { ADDRESS_COLUMNS } from "./sql_index.ts";
import { freshTip, type LoadMarker } from "./sql_index_meta.ts";

/** Each build's sequences start at a multiple of this, above any that a follower of the one before could reach. */
const SEQUENCES_PER_BUILD = 1e10;
const INSERT_BYTES = 8e6;
const INSERT = `INSERT INTO address_stats_rows (${ADDRESS_COLUMNS.replaceAll(", ", ", is_")}, build, is_updated_at)`;

export function writeCommit(database: ClickHouse, tip: CommittedTip): Promise<void> {
  return database.insert("address_index_commits", [{
    id: 1,
    sequence: tip.sequence,
    build: tip.buildId,
    indexed_height: tip.height,
    indexed_hash: tip.hash,
    recent_hashes: JSON.stringify(tip.recent),
    heights_exact: tip.heightsExact,
    updated_at: tip.updatedAt,
  }]);
}

function tabSeparated(row: AddressRow): string {
  return `${row.address}\t${row.received_sat}\t${row.sent_sat}\t${row.tx_count}\t${row.first_height}\t` +
    `${row.last_height}\t${row.last_spend_height ?? "\\N"}`;
}

/** Returns how many rows there were. The next insert is made ready while the server takes this one. */
async function insertRows(database: ClickHouse, batches: AsyncIterable<RowBatch>, lineEnd: string): Promise<number> {
  // Lines that are joined as strings stay on the heap, in pieces, at several times their size.
  const text = Buffer.allocUnsafe(INSERT_BYTES);
  const start = text.write(`${INSERT} FORMAT TabSeparated\n`);
  let [end, count, sending] = [start, 0, Promise.resolve()];
  const send = async (): Promise<void> => {
    await sending;
    if (end > start) sending = database.command(text.toString("latin1", 0, end));
    // A failure is reported when it is awaited.
    sending.catch(() => {});
    end = start;
  };
  for await (const batch of batches) {
    for (const row of rowsOf(batch)) {
      const line = tabSeparated(row) + lineEnd;
      if (end + line.length > INSERT_BYTES) await send();
      end += text.write(line, end, "latin1");
    }
    count += batch.textEnds.length;
  }
  await send();
  await sending;
  return count;
}

async function readMarker(database: ClickHouse): Promise<LoadMarker | undefined> {
  return JSON.parse(await readMeta(database, "index.load") ?? "null") ?? undefined;
}

async function dropOtherBuilds(database: ClickHouse, buildId: string): Promise<void> {
  const kept = [buildId, (await readCommit(database))?.buildId ?? buildId].map(literal).join(", ");
  for (const table of ["address_stats_rows", "address_index_batches"]) {
    await database.dropPartitions(table, `any(build) NOT IN (${kept})`);
  }
}

/** A build is a partition that no view shows yet. Rows that are sent twice have one key, and so count once. */
export async function openBuild(database: ClickHouse, buildId: string): Promise<IndexBuild> {
  const saved = await readMarker(database);
  let marker = saved?.buildId === buildId ? saved : { buildId, nextBucket: 0, rowCount: 0 };
  const save = (next: LoadMarker | null): Promise<void> => writeMeta(database, "index.load", JSON.stringify(next));
  const checkOurs = async (): Promise<void> => {
    if ((await readMarker(database))?.buildId !== buildId) throw new BuildReplacedError();
  };
  if (marker !== saved) await save(marker);
  await dropOtherBuilds(database, buildId);
  return {
    get nextBucket() {
      return marker.nextBucket;
    },
    get rowCount() {
      return marker.rowCount;
    },
    async load(batches, nextBucket, time) {
      const count = await insertRows(database, batches, `\t${buildId}\t${time}\n`);
      const next = { buildId, nextBucket, rowCount: marker.rowCount + count };
      await checkOurs();
      await save(next);
      marker = next;
    },
    async publish(position, time) {
      await checkOurs();
      const [found] = await database.query(
        `SELECT count() AS rows FROM address_stats_rows FINAL WHERE build = ${literal(buildId)}`,
      );
      if (Number(found!.rows) !== marker.rowCount) {
        throw new BitcensusError(
          `${database.description} holds ${grouped(Number(found!.rows))} of the ${grouped(marker.rowCount)} rows ` +
            "that this build loaded. Start over with index --full --restart",
        );
      }
      const generation = Math.floor(((await readCommit(database))?.sequence ?? 0) / SEQUENCES_PER_BUILD) + 1;
      const sequence = generation * SEQUENCES_PER_BUILD;
      await writeCommit(database, { ...freshTip(position, buildId, time), buildId, sequence });
      await dropOtherBuilds(database, buildId);
    },
    async [Symbol.asyncDispose](): Promise<void> {},
  };
}
