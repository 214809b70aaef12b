import { BitcensusError } from "../base/errors.ts";
import { PUBLISHED_TABLES, selectAll, typedRow } from "./catalog.ts";
import { type ClickHouse, literal } from "./clickhouse.ts";
import { storedNetwork } from "./clickhouse_tables.ts";
import { refuseOtherNetwork } from "./common_tables.ts";
import { IndexMovedError, type IndexReader, type IndexTip, type IndexView } from "./index_store.ts";
import type { SqlRow } from "./sql.ts";
import { ADDRESS_COLUMNS, addressRowOf } from "./sql_index.ts";
import type { TableReader, TableView } from "./table_reader.ts";

/** Each is written last of its job's tables. */
const COMMIT_TABLES = ["nodes_census", "chain_stats", "address_index_meta"];
const READ_ATTEMPTS = 10;

export interface CommittedTip extends IndexTip {
  readonly buildId: string;
  readonly sequence: number;
}

export async function readCommit(database: ClickHouse): Promise<CommittedTip | undefined> {
  const [row] = await database.query(
    `SELECT *, (SELECT argMax(value, sequence) FROM bitcensus_meta_log WHERE name = 'index.audit') AS audited
     FROM address_index_commits ORDER BY sequence DESC LIMIT 1`,
  );
  if (row === undefined) return undefined;
  const audited = JSON.parse(row.audited as string || "{}");
  return {
    sequence: Number(row.sequence),
    buildId: row.build as string,
    height: row.indexed_height as number,
    hash: row.indexed_hash as string,
    recent: JSON.parse(row.recent_hashes as string),
    heightsExact: row.heights_exact as boolean,
    updatedAt: row.updated_at as string,
    audit: audited.buildId === row.build ? audited.audit : null,
  };
}

export function listed(addresses: readonly string[]): string {
  return `address IN [${addresses.map(literal).join(",")}]`;
}

/** ClickHouse has no snapshots. Rows are of `tip` if nothing has been committed by the time that they arrive. */
function indexView(database: ClickHouse, tip: CommittedTip): IndexView {
  const checkUnmoved = async (): Promise<void> => {
    if ((await readCommit(database))?.sequence !== tip.sequence) throw new IndexMovedError();
  };
  const select = `SELECT ${ADDRESS_COLUMNS} FROM address_stats`;
  return {
    tip,
    async rows(addresses) {
      const rows = await database.query(`${select} WHERE ${listed(addresses)}`);
      await checkUnmoved();
      return new Map(rows.map((row) => [row.address as string, addressRowOf(row)]));
    },
    async rowsFrom(starts, count) {
      const rows: SqlRow[] = [];
      for (const start of starts) {
        rows.push(
          ...await database.query(`${select} WHERE address >= ${literal(start)} ORDER BY address LIMIT ${count}`),
        );
      }
      await checkUnmoved();
      return rows.map(addressRowOf);
    },
    async *balances() {
      const pages = database.pages<{ address: string; balance: string }>(
        "SELECT address, received_sat - sent_sat AS balance FROM address_stats WHERE balance != 0 ORDER BY address",
      );
      let checked: Promise<void> | undefined;
      for await (const page of pages) {
        await (checked ??= checkUnmoved());
        yield page.map(({ address, balance }) => ({ address, balance: BigInt(balance) }));
      }
      await (checked ?? checkUnmoved());
    },
  };
}

/** `ready`: the tables are known to be there, and this network's. */
export function clickHouseIndexReader(database: ClickHouse, networkId: string, ready = false): IndexReader {
  return {
    description: database.description,
    async read(work) {
      if (!ready) {
        if (!(await database.engines())?.has("address_stats")) return undefined;
        refuseOtherNetwork(database.description, await storedNetwork(database), networkId);
        ready = true;
      }
      const tip = await readCommit(database);
      return tip && await work(indexView(database, tip));
    },
  };
}

export function tableView(database: ClickHouse, present: ReadonlyMap<string, string>): TableView {
  return {
    async *pages(name) {
      if (!present.has(name)) return;
      const table = PUBLISHED_TABLES.get(name)!;
      for await (const page of database.pages(selectAll(table))) yield page.map((row) => typedRow(table, row));
    },
    async rows<Row>(name: string, options = {}) {
      const table = PUBLISHED_TABLES.get(name)!;
      const rows = present.has(name) ? await database.query(selectAll(table, options)) : [];
      return rows.map((row) => typedRow(table, row) as Row);
    },
  };
}

export function clickHouseTableReader(database: ClickHouse, networkId: string): TableReader {
  return {
    async read(tables, work) {
      refuseOtherNetwork(database.description, await storedNetwork(database), networkId);
      const view = tableView(database, await database.engines() ?? new Map());
      if (tables.length === 1) return await work(view);
      const commits = async (): Promise<string> => {
        const names = COMMIT_TABLES.filter((name) => tables.includes(name));
        const rows = await Promise.all(names.map((name) => view.rows(name, { limit: 1, last: true })));
        return rows.flat().flatMap(Object.values).join();
      };
      for (let attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        const before = await commits();
        const result = await work(view);
        if (await commits() === before) return result;
      }
      throw new BitcensusError(`The tables in ${database.description} keep changing while they are read. Try again`);
    },
  };
}
