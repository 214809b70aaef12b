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
  type LookedUp,
  type Provenance,
} from "../../store/block_engine.ts";
import type { Table } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { NotPublishedError } from "../parts.ts";

export const NODE_SIGHTING_KEY = "index.node";
const READ_ATTEMPTS = 20;
/** The columns of `address_stats` whose blocks' times a lookup gives. */
export const HEIGHT_COLUMNS = ["first_height", "last_height", "last_spend_height"] as const;

/** What a running follower last saw of its node, for a reader that may not ask the node itself. */
export interface NodeSighting {
  /** Null while the node does not answer, and once the follower has stopped. */
  readonly height: number | null;
  readonly at: string;
  readonly following: boolean;
}

export interface Balance {
  readonly address: string;
  readonly balance: bigint;
}

/** `unverified`: another program built or moved it, and no audit has passed since. */
export type Trust = "verified" | "spot-checked" | "built here" | "unverified" | "failed audit" | "unknown";

export function trustOf({ audit, buildId, hidden }: Provenance): Trust {
  if (hidden) return "unknown";
  if (audit === null) return buildId === null ? "unverified" : "built here";
  return !audit.passed ? "failed audit" : audit.against === "snapshot" ? "verified" : "spot-checked";
}

export function noIndexError(description: string): BitcensusError {
  return new BitcensusError(`There is no index in ${description} yet. Build it with: bitcensus index --full`);
}

/** The index as of one block. An engine without snapshots throws `IndexMovedError` once it has moved on. */
export interface IndexView {
  readonly tip: IndexTip;
  /** The columns of `address_stats` that this index was built with. */
  readonly record: AddressRecord;
  /** All of the index's tables. The methods below read `address_stats`. */
  readonly tables: View;
  rows(addresses: readonly string[]): Promise<Map<string, AddressRow>>;
  /** Up to `count` rows from each of these places in address order on. */
  rowsFrom(starts: readonly string[], count: number): Promise<AddressRow[]>;
  /** Every row whose received and sent differ, in bytewise address order. */
  balances(): AsyncIterable<Balance[]>;
}

export interface IndexReader {
  readonly description: string;
  /**
   * Undefined, without calling `work`, if no index has been published. If the index moves meanwhile, `work` is run again,
   * unless it can be done only `once`.
   */
  read<T>(work: (view: IndexView) => Promise<T>, options?: { once?: boolean }): Promise<T | undefined>;
  /** The addresses' rows and their blocks in one round trip. Undefined if it takes `read` to get them. */
  lookUp(addresses: readonly string[]): Promise<LookedUp | undefined>;
}

/** A table that no job has created yet has no rows. `present` remembers the others. */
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
  // Remembered until a read fails, which it will if one of them has gone.
  const present = new Set<Table>();
  return {
    description,
    async lookUp(keys) {
      if (!present.has(CHAIN_BLOCKS)) return undefined;
      const lookup = { table: ADDRESS_STATS, keys, heightColumns: HEIGHT_COLUMNS, blockTable: CHAIN_BLOCKS };
      return await lookUp?.(lookup).catch((error) => {
        present.clear();
        // `read` says better which table has gone, or is closed to this user.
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

/** Like `read`, but if there is no index it throws, and names the `command` that builds one. */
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
