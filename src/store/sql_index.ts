import { beat, claimNetwork } from "./common_tables.ts";
import { IndexMovedError, type IndexStore, type IndexTip, type IndexView, JOURNAL_BLOCKS } from "./index_store.ts";
import type { AddressRow } from "./row_batch.ts";
import { inJsonList, type SqlDatabase, type SqlRow, type SqlSession } from "./sql.ts";
import { lockTip, readTip, writeProvenance, writeTip } from "./sql_index_meta.ts";

export const ADDRESS_COLUMNS =
  "address, received_sat, sent_sat, tx_count, first_height, last_height, last_spend_height";

/** What differs between the SQL engines' indexes. */
export interface IndexEngine extends Pick<IndexStore, "description" | "localFolder" | "checkCanRebuild" | "openBuild"> {
  read<T>(work: (session: SqlSession, tip: IndexTip) => Promise<T>): Promise<T | undefined>;
  /** Only once there is an index. */
  write<T>(work: (session: SqlSession) => Promise<T>): Promise<T>;
}

export function addressRowOf(row: SqlRow): AddressRow {
  const height = (value: unknown): number | null => value === null ? null : Number(value);
  return {
    address: row.address as string,
    received_sat: BigInt(row.received_sat!),
    sent_sat: BigInt(row.sent_sat!),
    tx_count: Number(row.tx_count),
    first_height: height(row.first_height),
    last_height: height(row.last_height),
    last_spend_height: height(row.last_spend_height),
  };
}

export function sqlIndexView(session: SqlSession, tip: IndexTip, engine: SqlDatabase["engine"]): IndexView {
  const listed = inJsonList(engine, "address");
  // An inherited table's key may follow a language's order.
  const bytewise = engine === "postgres" ? `COLLATE "C"` : "";
  const select = `SELECT ${ADDRESS_COLUMNS} FROM address_stats`;
  return {
    tip,
    async rows(addresses) {
      const rows = await session.query(`${select} WHERE ${listed}`, [JSON.stringify(addresses)]);
      return new Map(rows.map((row) => [row.address as string, addressRowOf(row)]));
    },
    async rowsFrom(starts, count) {
      const rows: SqlRow[] = [];
      for (const start of starts) {
        rows.push(...await session.query(`${select} WHERE address >= $1 ORDER BY address LIMIT $2`, [start, count]));
      }
      return rows.map(addressRowOf);
    },
    balances: () =>
      session.pages(
        `SELECT address, received_sat - sent_sat AS balance FROM address_stats WHERE received_sat <> sent_sat
         ORDER BY address ${bytewise}`,
      ),
  };
}

/** `database` holds the heartbeat; with SQLite, the index itself is in another file. */
export function sqlIndexStore(database: SqlDatabase, engine: IndexEngine, networkId: string): IndexStore {
  return {
    description: engine.description,
    localFolder: engine.localFolder,
    checkCanRebuild: () => engine.checkCanRebuild(),
    openBuild: (buildId) => engine.openBuild(buildId),
    read: (work) => engine.read((session, tip) => work(sqlIndexView(session, tip, database.engine))),

    journal: (blockHash) =>
      engine.read(async (session) => {
        const [row] = await session.query("SELECT before_images FROM address_undo WHERE block_hash = $1", [blockHash]);
        return row?.before_images as string | undefined;
      }),

    commit: ({ from, to, rows, removed, journal, heightsExact, time }) =>
      engine.write(async (session) => {
        await lockTip(session);
        const tip = await readTip(session);
        if (tip?.hash !== from) throw new IndexMovedError();
        await claimNetwork(session, engine.description, networkId);
        await session.insert("address_stats", rows.map((row) => ({ ...row, updated_at: time })), "address");
        if (removed.length > 0) {
          await session.query(`DELETE FROM address_stats WHERE ${inJsonList(database.engine, "address")}`, [
            JSON.stringify(removed),
          ]);
        }
        await session.query("DELETE FROM address_undo WHERE height >= $1 OR height <= $2", [
          tip.height + (journal === undefined ? 0 : 1),
          to.height - JOURNAL_BLOCKS,
        ]);
        if (journal !== undefined) {
          await session.query("INSERT INTO address_undo VALUES ($1, $2, $3)", [to.hash, to.height, journal]);
        }
        await writeTip(session, { ...tip, ...to, heightsExact: tip.heightsExact && heightsExact, updatedAt: time });
      }),

    recordAudit: (buildId, audit) =>
      engine.write(async (session) => {
        await lockTip(session);
        const tip = await readTip(session);
        if (tip?.buildId === buildId) await writeProvenance(session, { ...tip, audit });
      }),

    beat: (time, detail) =>
      database.transaction(async (session) => {
        await claimNetwork(session, database.description, networkId);
        await beat(session, { job: "address-index", last_success: time, detail });
      }),
  };
}
