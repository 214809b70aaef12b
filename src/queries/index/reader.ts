/** Reads the index as of one block. */
import { systemClock } from "../../base/clock.ts";
import { BitcensusError, StoreUnavailableError } from "../../base/errors.ts";
import { retry } from "../../base/retry.ts";
import { AddressRecord, addressRecordOf } from "../../figures/addresses/record.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import {
  type BlockReader,
  IndexMovedError,
  type IndexTip,
  type LookupResult,
  type Provenance,
} from "../../store/block_engine.ts";
import type { Table } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { NotPublishedError } from "../parts.ts";

export const NODE_STATUS_KEY = "index.node";
const READ_ATTEMPTS = 20;
/** A lookup gives the block times for these columns of `address_stats`. */
export const HEIGHT_COLUMNS = ["first_height", "last_height", "last_spend_height"] as const;

/** A running follower records this about its node, for a reader that may not ask the node itself. */
export interface RecordedNodeStatus {
  /** The height is null while the node does not answer, and once the follower has stopped. */
  readonly height: number | null;
  readonly at: string;
  readonly following: boolean;
}

export interface Balance {
  readonly address: string;
  readonly balance: bigint;
}

/** An index is `unverified` if another program built or moved it, and no audit has passed since. */
export const TRUST_LEVELS = [
  "verified",
  "spot-checked",
  "built here",
  "unverified",
  "failed audit",
  "unknown",
] as const;
export type Trust = typeof TRUST_LEVELS[number];

export function trustOf({ audit, buildId, hidden }: Provenance): Trust {
  if (hidden) return "unknown";
  if (audit === null) return buildId === null ? "unverified" : "built here";
  return !audit.passed ? "failed audit" : audit.against === "snapshot" ? "verified" : "spot-checked";
}

export function noIndexError(description: string): BitcensusError {
  return new BitcensusError(`There is no index in ${description} yet. Build it with: bitcensus index --full`);
}

/**
 * Shows the index as of one block. An engine without snapshots throws `IndexMovedError` once the index has moved on.
 */
export interface IndexView {
  readonly tip: IndexTip;
  /** Describes the columns of `address_stats` that this index was built with. */
  readonly record: AddressRecord;
  /** Reads any of the index's tables. The methods below read only `address_stats`. */
  readonly tables: View;
  rows(addresses: readonly string[]): Promise<Map<string, AddressRow>>;
  /** Reads up to `count` rows in address order from each of `starts`. */
  rowsFrom(starts: readonly string[], count: number): Promise<AddressRow[]>;
  /** Yields every address with a balance, in bytewise order. */
  balances(): AsyncIterable<Balance[]>;
}

export interface IndexReader {
  readonly description: string;
  /**
   * Returns undefined, without calling `work`, if no index has been published. If the index moves meanwhile, `work`
   * runs again, unless `once` is set.
   */
  read<T>(work: (view: IndexView) => Promise<T>, options?: { once?: boolean }): Promise<T | undefined>;
  /** Reads the addresses' rows and their blocks in one round trip. Returns undefined if the caller must use `read`. */
  lookUp(addresses: readonly string[]): Promise<LookupResult | undefined>;
}

/** Makes a table that no job has created yet read as empty. `present` remembers the tables that exist. */
function withAbsentTables(view: View, present: Set<Table>): View {
  const exists = async (table: Table): Promise<boolean> => {
    if (table !== ADDRESS_STATS && !present.has(table) && !await view.exists(table)) return false;
    present.add(table);
    return true;
  };
  return {
    exists,
    hiddenColumns: (table) => view.hiddenColumns(table),
    select: async (table, query) => await exists(table) ? await view.select(table, query) : [],
    async *pages(table, query) {
      if (await exists(table)) yield* view.pages(table, query);
    },
  };
}

function indexView(tables: View, tip: IndexTip): IndexView {
  const record = addressRecordOf(tip.format);
  const columns = ["address", ...record.columns.map(({ name }) => name)];
  return {
    tip,
    record,
    tables,
    async rows(addresses) {
      const rows = await tables.select(ADDRESS_STATS, {
        columns,
        where: [["address", "in", addresses]],
        unordered: true,
      });
      return new Map(rows.map((row) => [row.address, row]));
    },
    async rowsFrom(starts, limit) {
      const rows: AddressRow[] = [];
      for (const start of starts) {
        rows.push(...await tables.select(ADDRESS_STATS, { columns, where: [["address", ">=", start]], limit }));
      }
      return rows;
    },
    async *balances() {
      const query = {
        columns: ["address", "received_sat", "sent_sat"],
        where: [() => "received_sat <> sent_sat"],
        bytewise: true,
      };
      for await (const page of tables.pages(ADDRESS_STATS, query)) {
        yield page.map(({ address, received_sat, sent_sat }) => ({ address, balance: received_sat - sent_sat }));
      }
    },
  };
}

export function indexReader({ description, read, lookUp }: BlockReader): IndexReader {
  // The tables that exist are remembered until a read fails, as it will if one of them is dropped.
  const present = new Set<Table>();
  return {
    description,
    async lookUp(keys) {
      if (!present.has(CHAIN_BLOCKS)) return undefined;
      const lookup = { table: ADDRESS_STATS, keys, heightColumns: HEIGHT_COLUMNS, blockTable: CHAIN_BLOCKS };
      return await lookUp?.(lookup).catch((error) => {
        present.clear();
        // The caller falls back to `read`, whose error names the table that is missing or forbidden.
        return error instanceof StoreUnavailableError ? Promise.reject(error) : undefined;
      });
    },
    read: (work, { once = false } = {}) =>
      retry(() => read((view, tip) => work(indexView(withAbsentTables(view, present), tip))), {
        clock: systemClock,
        delayMs({ error, attempt }) {
          if (error instanceof IndexMovedError) return !once && attempt < READ_ATTEMPTS ? 0 : undefined;
          present.clear();
          return undefined;
        },
      }),
  };
}

/** Works like `read`, but if there is no index it throws an error that names the `command` that builds one. */
export async function readIndex<T>(
  reader: IndexReader,
  work: (view: IndexView) => Promise<T>,
  command: string,
): Promise<T> {
  const found = await reader.read(async (view) => ({ result: await work(view) }));
  if (found === undefined) throw new NotPublishedError("index", command);
  return found.result;
}

export function tipOf(reader: IndexReader): Promise<IndexTip | undefined> {
  return reader.read((view) => Promise.resolve(view.tip));
}
