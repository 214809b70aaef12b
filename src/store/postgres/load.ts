/** A build fills a second table beside each live one, and one transaction swaps them all in. */
import { abortable } from "../../base/abort.ts";
import { systemClock } from "../../base/clock.ts";
import { BitcensusError } from "../../base/errors.ts";
import { retry } from "../../base/retry.ts";
import {
  type AddressTableLoad,
  BuildReplacedError,
  type CommitRange,
  type DerivedRows,
  type IndexTip,
  type KeyRange,
  type LoadMarker,
  tableNamed,
} from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import { BLOCK_UNDO, claimNetwork, readLoadMarker, writeLoadMarker, writeMeta } from "../own_tables.ts";
import { type EncodedRows, sendInPieces } from "../row_batch.ts";
import { lockTip, writeDerived, writeTip } from "../sql/block_head.ts";
import type { SqlSession } from "../sql/database.ts";
import { SqlWriter } from "../sql/writer.ts";
import { COPY_END, COPY_START } from "./copy.ts";
import type { PostgresDatabase, PostgresSession } from "./database.ts";
import { addRangeCheck, attachPartition, PARTITIONS_MAX, partitionsOf } from "./partitions.ts";
import {
  BRIEF_LOCK_WAIT,
  canPartition,
  completeReplacement,
  createReplacement,
  isLockConflict,
  refusePartitionObstacles,
} from "./replacement.ts";
import { addPrimaryKey, copyStorageParameters, createEmptyTable } from "./storage.ts";
import { swapIn } from "./swap.ts";

const SWAP_ATTEMPTS = 300;
const SWAP_PAUSE_MS = 2000;
const LOAD_LOCK = "index.load.lock";
const PIECE_BYTES = 4e6;

/** `partitions` lists the first bucket of each committed range. It is undefined if the tables cannot be partitioned. */
type PostgresMarker = LoadMarker & { readonly partitions?: readonly number[] };

const replacementNameOf = ({ name }: Table): string => `${name}_next`;
const partitionNameOf = ({ name }: Table, buildId: string, firstBucket: number): string =>
  `${name}_${buildId.slice(0, 8)}_${firstBucket}`;

interface LoadSetup {
  readonly database: PostgresDatabase;
  readonly tables: readonly Table[];
  readonly networkId: string | undefined;
}

class PostgresLoad implements AddressTableLoad {
  readonly format = "postgres copy";
  readonly marker: PostgresMarker;
  readonly concurrency: number;
  readonly rangesMax: number | undefined;
  readonly #database: PostgresDatabase;
  /** Ranges are loaded on these connections. */
  readonly #loadPool: PostgresDatabase;
  readonly #tables: readonly Table[];
  readonly #networkId: string | undefined;
  #committed: PostgresMarker;
  #hasLoadedRange = false;

  constructor({ database, tables, networkId }: LoadSetup, marker: PostgresMarker, concurrency: number) {
    this.#database = database;
    this.#loadPool = concurrency === 1 ? database : database.withConnections(concurrency);
    this.#tables = tables;
    this.#networkId = networkId;
    this.marker = marker;
    this.#committed = marker;
    this.concurrency = concurrency;
    this.rangesMax = marker.partitions && Math.max(1, PARTITIONS_MAX - marker.partitions.length);
  }

  async loadRange(range: KeyRange, rows: AsyncIterable<EncodedRows>): Promise<CommitRange> {
    await this.#loadPool.transaction(async (session) => {
      await session.liftTimeouts();
      if (this.marker.partitions !== undefined) return await this.#loadPartitions(session, range, rows);
      if (!this.#hasLoadedRange) await this.#deleteUncommitted(session, range);
      await this.#copy(session, rows, replacementNameOf, "FORMAT binary");
      await this.#checkNotReplaced(session);
    });
    this.#hasLoadedRange = true;
    return async (reached) => {
      const { partitions } = this.#committed;
      const marker = { ...reached, partitions: partitions && [...partitions, range.firstBucket] };
      await this.#loadTransaction((session) => writeLoadMarker(new SqlWriter(session), marker));
      this.#committed = marker;
    };
  }

  async publish(tip: IndexTip, signal: AbortSignal, derived: DerivedRows): Promise<string[]> {
    await abortable(this.#loadTransaction((session) => this.#prepareForReaders(session)), signal);
    try {
      await retry(() => this.#loadTransaction((session) => this.#swap(session, tip, derived)), {
        clock: systemClock,
        signal,
        delayMs: ({ error, attempt }) => isLockConflict(error) && attempt < SWAP_ATTEMPTS ? SWAP_PAUSE_MS : undefined,
      });
      return [];
    } catch (error) {
      if (!isLockConflict(error)) throw error;
      const names = this.#tables.map(({ name }) => name).join(" or ");
      throw new BitcensusError(`A long query keeps ${names} locked. End it, then run the same command`);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#loadPool !== this.#database) await this.#loadPool[Symbol.asyncDispose]();
  }

  async #loadPartitions(session: PostgresSession, range: KeyRange, rows: AsyncIterable<EncodedRows>): Promise<void> {
    const nameOf = (table: Table): string => partitionNameOf(table, this.marker.buildId, range.firstBucket);
    for (const table of this.#tables) {
      await createEmptyTable(session, table, nameOf(table));
      await copyStorageParameters(session, table, nameOf(table));
      await addRangeCheck(session, table, nameOf(table), range);
    }
    // FREEZE avoids a later vacuum that would rewrite every page. It needs a table created in the same transaction.
    await this.#copy(session, rows, nameOf, "FORMAT binary, FREEZE");
    // Parallel workers would shuffle rows that are already in order.
    await session.query("SET LOCAL max_parallel_maintenance_workers = 0");
    for (const table of this.#tables) await addPrimaryKey(session, table, nameOf(table));
    await this.#checkNotReplaced(session);
    for (const table of this.#tables) await attachPartition(session, replacementNameOf(table), nameOf(table), range);
  }

  /** An interrupted load may have left rows beyond its marker. */
  async #deleteUncommitted(session: SqlSession, { from = "" }: KeyRange): Promise<void> {
    for (const table of this.#tables) {
      const next = session.table(replacementNameOf(table));
      // The table has no key yet, and a publication of all tables refuses a delete that it cannot describe.
      await session.query(`ALTER TABLE ${next} REPLICA IDENTITY FULL`);
      await session.query(`DELETE FROM ${next} WHERE ${table.key[0]} >= $1`, [from]);
      await session.query(`ALTER TABLE ${next} REPLICA IDENTITY DEFAULT`);
    }
  }

  #copy(
    session: PostgresSession,
    rows: AsyncIterable<EncodedRows>,
    nameOf: (table: Table) => string,
    options: string,
  ): Promise<void> {
    return sendInPieces(rows, PIECE_BYTES, (table, chunks) => {
      const name = session.table(nameOf(tableNamed(this.#tables, table)));
      return session.copy(`COPY ${name} FROM STDIN (${options})`, [COPY_START, ...chunks, COPY_END]);
    });
  }

  async #prepareForReaders(session: SqlSession): Promise<void> {
    for (const table of this.#tables) {
      const next = session.table(replacementNameOf(table));
      await completeReplacement(session, table, replacementNameOf(table), this.marker.partitions !== undefined);
      // Autovacuum never analyses a partitioned table. A small sample is enough, since autovacuum analyses the
      // partitions.
      await session.query("SET LOCAL default_statistics_target = 10");
      await session.query(`ANALYZE ${next}`);
    }
  }

  async #swap(session: SqlSession, tip: IndexTip, derived: DerivedRows): Promise<void> {
    const writer = new SqlWriter(session);
    await session.query(BRIEF_LOCK_WAIT);
    await lockTip(session);
    await claimNetwork(writer, this.#database.description, this.#networkId);
    // The derived tables are written first, because the swap locks readers out.
    await writeDerived(session, derived);
    for (const table of this.#tables) {
      if (this.marker.partitions !== undefined) await refusePartitionObstacles(session, table);
      await swapIn(session, table, replacementNameOf(table));
    }
    await writer.delete(BLOCK_UNDO, []);
    await writeTip(session, tip);
    await writeLoadMarker(writer, null);
  }

  /** Throws if another build has taken over, and keeps any from doing so until the transaction ends. */
  async #checkNotReplaced(session: SqlSession): Promise<void> {
    const writer = new SqlWriter(session);
    await writeMeta(writer, LOAD_LOCK, "");
    if ((await readLoadMarker(writer))?.buildId !== this.marker.buildId) throw new BuildReplacedError();
  }

  /** Runs `work` in a durable transaction. Throws if another process has taken over or advanced this load. */
  #loadTransaction<T>(work: (session: PostgresSession) => Promise<T>): Promise<T> {
    return this.#database.transaction(async (session) => {
      // Bucket files are deleted after this commit, so it must be durable. That makes every earlier commit durable too.
      await session.query("SET LOCAL synchronous_commit = on");
      await session.liftTimeouts();
      await this.#checkNotReplaced(session);
      const found = await readLoadMarker(new SqlWriter(session));
      if (found!.nextBucket !== this.#committed.nextBucket) throw new BuildReplacedError();
      return await work(session);
    });
  }
}

/** Returns the marker of the load to resume, or of a new one. */
async function beginLoad(session: SqlSession, tables: readonly Table[], buildId: string): Promise<PostgresMarker> {
  const writer = new SqlWriter(session);
  await writeMeta(writer, LOAD_LOCK, "");
  const saved: PostgresMarker | undefined = await readLoadMarker(writer);
  if (saved?.buildId === buildId && await rewindTo(session, tables, saved)) return saved;
  const partitioned = await canPartition(session, tables);
  for (const table of tables) {
    await session.query(`DROP TABLE IF EXISTS ${session.table(replacementNameOf(table))}`);
    await createReplacement(session, table, replacementNameOf(table), partitioned);
  }
  const marker = { buildId, nextBucket: 0, rowCount: 0, partitions: partitioned ? [] : undefined };
  await writeLoadMarker(writer, marker);
  return marker;
}

/**
 * Drops the partitions that were loaded but not committed. Returns false if a table or a committed partition is gone.
 */
async function rewindTo(session: SqlSession, tables: readonly Table[], marker: PostgresMarker): Promise<boolean> {
  for (const table of tables) {
    const found = await partitionsOf(session, replacementNameOf(table));
    const committed = (marker.partitions ?? []).map((bucket) => partitionNameOf(table, marker.buildId, bucket));
    if (found === undefined || !committed.every((name) => found.includes(name))) return false;
    for (const name of found) if (!committed.includes(name)) await session.query(`DROP TABLE ${session.table(name)}`);
  }
  return true;
}

/** Returns half of the connections that the server, the database and the role still allow. Others may need the rest. */
async function spareConnections(session: SqlSession): Promise<number> {
  const open = (condition: string): string => `(SELECT count(*) FROM pg_stat_activity WHERE ${condition})`;
  const [row] = await session.query<{ free: bigint }>(
    `SELECT least(
       current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
         - ${open("datname IS NOT NULL")},
       nullif(datconnlimit, -1) - ${open("datname = current_database()")},
       nullif(rolconnlimit, -1) - ${open("usename = session_user")}) AS free
     FROM pg_database, pg_roles WHERE datname = current_database() AND rolname = session_user`,
  );
  return Math.floor(Number(row!.free) / 2);
}

export async function openLoad(setup: LoadSetup, buildId: string, threads: number): Promise<AddressTableLoad> {
  const { database, tables } = setup;
  const marker = await database.transaction((session) => beginLoad(session, tables, buildId));
  const concurrency = marker.partitions === undefined ? 1 : Math.min(threads, await spareConnections(database));
  return new PostgresLoad(setup, marker, Math.max(1, concurrency));
}
