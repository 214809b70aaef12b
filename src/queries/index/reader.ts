/** Reads the index as of one block. */
import { systemClock } from "../../base/clock.ts";
import { BitcensusError } from "../../base/errors.ts";
import { retry } from "../../base/retry.ts";
import { type BlockReader, IndexMovedError, type IndexTip, type Provenance } from "../../store/block_engine.ts";
import type { Table } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import { ADDRESS_STATS, type AddressRow } from "../../tables/address_index.ts";

export const NODE_SIGHTING_KEY = "index.node";
const READ_ATTEMPTS = 20;
const ADDRESS_COLUMNS = Object.keys(ADDRESS_STATS.columns).filter((name) => name !== "updated_at");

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

/** The index as of one moment. An engine without snapshots throws `IndexMovedError` once it has moved on. */
export interface IndexView {
  readonly tip: IndexTip;
  /** All of the index's tables. The last three methods read `address_stats`. */
  readonly tables: View;
  /** For the tables that an index may lack. False too if this user may not read it. */
  has(table: Table): Promise<boolean>;
  rows(addresses: readonly string[]): Promise<Map<string, AddressRow>>;
  /** Up to `count` rows from each of these places in address order on. */
  rowsFrom(starts: readonly string[], count: number): Promise<AddressRow[]>;
  /** Every row whose received and sent differ, in bytewise address order. */
  balances(): AsyncIterable<Balance[]>;
}

export interface IndexReader {
  readonly description: string;
  /** Undefined, without calling `work`, if no index has been published. */
  read<T>(work: (view: IndexView) => Promise<T>): Promise<T | undefined>;
}

function indexView(tables: View, tip: IndexTip, present: Set<Table>): IndexView {
  const columns = ADDRESS_COLUMNS;
  return {
    tip,
    tables,
    async has(table) {
      if (!present.has(table) && await tables.canRead(table)) present.add(table);
      return present.has(table);
    },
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

export function indexReader({ description, read }: BlockReader): IndexReader {
  // Remembered until a read fails, which it will if one of them has gone.
  const present = new Set<Table>();
  return {
    description,
    read: (work) =>
      read((view, tip) => work(indexView(view, tip, present))).catch((error) => {
        present.clear();
        throw error;
      }),
  };
}

export function tipOf(reader: IndexReader): Promise<IndexTip | undefined> {
  return reader.read((view) => Promise.resolve(view.tip));
}

/** Like `read`, but it runs `work` again if the index moves while it reads. */
export function readSettled<T>(reader: IndexReader, work: (view: IndexView) => Promise<T>): Promise<T | undefined> {
  return retry(() => reader.read(work), {
    clock: systemClock,
    delayMs: ({ error, attempt }) => error instanceof IndexMovedError && attempt < READ_ATTEMPTS ? 0 : undefined,
  });
}
