/** Opens a store for a job, or for reading. */
import type { BlockWriter } from "../store/block_engine.ts";
import type { Table } from "../store/declaration.ts";
import type { Engine } from "../store/engine.ts";
import { openEngine } from "../store/open.ts";
import { writeMeta } from "../store/own_tables.ts";
import type { StoreTarget } from "../store/target.ts";
import { INDEX_TABLES } from "./address_index.ts";
import { JOB_HEARTBEATS } from "./common.ts";
import {
  type IndexReader,
  indexReader,
  type IndexStore,
  NODE_SIGHTING_KEY,
  type NodeSighting,
  openIndexStore,
} from "./index_store.ts";
import { type IpStore, openIpStore } from "./ipinfo_store.ts";
import { CHAIN_STATS } from "./rich.ts";
import { openRichStore, publishedList, type RichStore } from "./rich_store.ts";
import { RICH_BLOCK_KEY } from "./stale_blocks.ts";

const SIMULATED_KEY = "simulated";

/** One network's published tables. Opening a job's part checks that job's tables, and creates the absent ones. */
export interface Store extends AsyncDisposable {
  /** With no `writer`, it is opened only to audit. */
  index(writer?: BlockWriter, tables?: readonly Table[]): Promise<IndexStore>;
  rich(): Promise<RichStore>;
  ipinfo(table: string): Promise<IpStore>;
}

export type TableReader = Pick<Engine, "read" | "meta">;

/** The same tables for a user who may only read. It creates nothing. */
export interface StoreReader extends AsyncDisposable {
  readonly index: IndexReader;
  readonly tables: TableReader;
  /** Undefined if no follower has recorded one, or this user may not read it. */
  nodeSighting(): Promise<NodeSighting | undefined>;
  /** Whether `demo` made the results. */
  isSimulated(): Promise<boolean>;
  /** The block of the published rich list. Undefined if its hash is not known. */
  richListBlock(): Promise<{ height: number; hash: string } | undefined>;
}

/** Enrichment serves every network, and names none. */
export function openStore(target: StoreTarget, networkId?: string): Store {
  const engine = openEngine(target, networkId);
  return {
    index: (writer, tables = INDEX_TABLES) => openIndexStore(engine, tables, writer),
    rich: () => openRichStore(engine),
    ipinfo: (table) => openIpStore(engine, table),
    [Symbol.asyncDispose]: () => engine[Symbol.asyncDispose](),
  };
}

export function openStoreReader(target: StoreTarget, networkId: string): StoreReader {
  const engine = openEngine(target, networkId, { readOnly: true });
  return {
    tables: engine,
    index: indexReader(engine.readBlocks(INDEX_TABLES)),
    nodeSighting: async () => JSON.parse(await engine.meta(NODE_SIGHTING_KEY) ?? "null") ?? undefined,
    isSimulated: async () => await engine.meta(SIMULATED_KEY) === "true",
    async richListBlock() {
      const marker = await engine.meta(RICH_BLOCK_KEY);
      const list = await engine.read([CHAIN_STATS], (view) => publishedList(view, marker));
      return list?.hash === undefined ? undefined : { height: list.height, hash: list.hash };
    },
    [Symbol.asyncDispose]: () => engine[Symbol.asyncDispose](),
  };
}

/** From then on, every page and export of the store says that its figures are made up. */
export async function markSimulated(target: StoreTarget, networkId: string): Promise<void> {
  await using engine = openEngine(target, networkId);
  await engine.prepare([JOB_HEARTBEATS]);
  await engine.write(undefined, (writer) => writeMeta(writer, SIMULATED_KEY, "true"));
}

/** The id of the network whose results a store holds, if it says. */
export async function networkOfStore(target: StoreTarget): Promise<string | undefined> {
  await using engine = openEngine(target, undefined, { readOnly: true });
  return await engine.meta("network");
}

/** Throws what would stop a job from writing the tables, and creates nothing. False if some have yet to be created. */
export async function inspectTables(
  target: StoreTarget,
  networkId: string,
  tables: readonly Table[],
): Promise<boolean> {
  await using engine = openEngine(target, networkId, { readOnly: true });
  return await engine.inspect([JOB_HEARTBEATS, ...tables]);
}
