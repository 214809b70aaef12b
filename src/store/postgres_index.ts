import { abortable } from "../base/abort.ts";
import { systemClock } from "../base/clock.ts";
import { BitcensusError, codeOf } from "../base/errors.ts";
import { claimNetwork, lockJob } from "./common_tables.ts";
import type { IndexBuild, IndexPosition, IndexTip } from "./index_store.ts";
import type { PostgresDatabase, PostgresSession } from "./postgres.ts";
import { COPY_END, COPY_START, copyRows } from "./postgres_copy.ts";
import { checkSwappable, swapIn } from "./postgres_swap.ts";
import type { RowBatch } from "./row_batch.ts";
import { INDEX_SCHEMA } from "./schemas.ts";
import type { SqlSession } from "./sql.ts";
import type { IndexEngine } from "./sql_index.ts";
import {
  expectLoadMarker,
  freshTip,
  type LoadMarker,
  lockTip,
  readLoadMarker,
  readTip,
  writeLoadMarker,
  writeTip,
} from "./sql_index_meta.ts";
import { tablesIn } from "./tables.ts";

const NEXT = "address_stats_next";
const STATS = tablesIn(INDEX_SCHEMA.postgres)[0]!;
const COLUMNS = [...STATS.types.keys()];
/** While the swap waits for a long reader, every later reader waits behind it: so it waits briefly, and often. */
const LOCK_TIMEOUT = "1s";
const SWAP_ATTEMPTS = 300;
const SWAP_PAUSE_MS = 2000;
const LOCK_NOT_GOT = ["55P03", "40P01"];

class PostgresBuild implements IndexBuild {
  readonly #database: PostgresDatabase;
  readonly #networkId: string;
  #marker: LoadMarker;

  constructor(database: PostgresDatabase, networkId: string, marker: LoadMarker) {
    this.#database = database;
    this.#networkId = networkId;
    this.#marker = marker;
  }

  get nextBucket(): number {
    return this.#marker.nextBucket;
  }

  get rowCount(): number {
    return this.#marker.rowCount;
  }

  async load(batches: AsyncIterable<RowBatch>, nextBucket: number, time: string): Promise<void> {
    const marker = { ...this.#marker, nextBucket };
    async function* chunks(): AsyncGenerator<Uint8Array> {
      yield COPY_START;
      for await (const batch of batches) {
        marker.rowCount += batch.textEnds.length;
        yield copyRows(batch, time);
      }
      yield COPY_END;
    }
    await this.#ours(async (session) => {
      await session.copy(`COPY ${NEXT} FROM STDIN (FORMAT binary)`, chunks());
      await writeLoadMarker(session, marker);
    });
    this.#marker = marker;
  }

  async publish(position: IndexPosition, time: string, signal: AbortSignal): Promise<void> {
    await abortable(this.#ours((session) => this.#addKey(session)), signal);
    for (let attempt = 1;; attempt++) {
      try {
        return await this.#ours((session) => this.#swap(session, freshTip(position, this.#marker.buildId, time)));
      } catch (error) {
        if (!LOCK_NOT_GOT.includes(codeOf((error as Error).cause) ?? "")) throw error;
        if (attempt === SWAP_ATTEMPTS) {
          throw new BitcensusError("A long query keeps address_stats locked. End it, then run the same command");
        }
      }
      await systemClock.sleep(SWAP_PAUSE_MS, signal);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {}

  /** Made once, from rows that are already in order. */
  async #addKey(session: SqlSession): Promise<void> {
    if ((await session.query(`SELECT 1 FROM pg_index WHERE indrelid = '${NEXT}'::regclass`)).length > 0) return;
    await session.query(`ALTER TABLE ${NEXT} ADD CONSTRAINT ${NEXT}_pkey PRIMARY KEY (address)`);
    await session.query(`ALTER TABLE ${NEXT} RESET (autovacuum_enabled)`);
  }

  async #swap(session: SqlSession, tip: IndexTip): Promise<void> {
    await session.query(`SET LOCAL lock_timeout = '${LOCK_TIMEOUT}'`);
    await lockTip(session);
    await claimNetwork(session, this.#database.description, this.#networkId);
    await swapIn(session, NEXT, COLUMNS);
    await session.query("DELETE FROM address_undo");
    await writeTip(session, tip);
    await writeLoadMarker(session, null);
  }

  /** A transaction that runs only if no other build has replaced this one. */
  #ours(work: (session: PostgresSession) => Promise<void>): Promise<void> {
    return this.#database.transaction(async (session) => {
      await lockJob(session, "index.load");
      // The bucket files are deleted on the strength of this commit, and no limit meant for queries should end it.
      await session.query("SET LOCAL synchronous_commit = on");
      await session.query("SET LOCAL statement_timeout = 0");
      await expectLoadMarker(session, this.#marker);
      await work(session);
    });
  }
}

function openBuild(database: PostgresDatabase, networkId: string, buildId: string): Promise<IndexBuild> {
  return database.transaction(async (session) => {
    await lockJob(session, "index.load");
    let marker = await readLoadMarker(session);
    const [table] = await session.query<{ name: string | null }>(`SELECT to_regclass('${NEXT}')::text AS name`);
    if (marker?.buildId !== buildId || table!.name === null) {
      await session.query(`DROP TABLE IF EXISTS ${NEXT}`);
      const create = STATS.statement.replace(STATS.name, NEXT).replace("PRIMARY KEY", "NOT NULL");
      await session.query(`${create} WITH (autovacuum_enabled = false)`);
      await writeLoadMarker(session, marker = { buildId, nextBucket: 0, rowCount: 0 });
    }
    return new PostgresBuild(database, networkId, marker);
  });
}

export function checkRebuildable(database: PostgresDatabase): Promise<void> {
  return checkSwappable(database, COLUMNS);
}

/** `marked`: whether the store has a `bitcensus_meta`. */
export function postgresIndexEngine(database: PostgresDatabase, networkId: string, marked = true): IndexEngine {
  return {
    description: database.description,
    localFolder: undefined,
    read: (work) =>
      database.snapshot(async (session) => {
        // Before the snapshot is taken, or a swap could pair the old meta row with the new table.
        await session.query("LOCK TABLE address_stats IN ACCESS SHARE MODE");
        const tip = await readTip(session, marked);
        return tip && await work(session, tip);
      }),
    write: (work) => database.transaction(work),
    checkCanRebuild: () => checkRebuildable(database),
    openBuild: (buildId) => openBuild(database, networkId, buildId),
  };
}
