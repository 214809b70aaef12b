/** Opens a store for reading. */
import type { Table } from "../store/declaration.ts";
import type { Engine } from "../store/engine.ts";
import { openEngine } from "../store/open.ts";
import type { StoreTarget } from "../store/target.ts";
import { ADDRESS_STATS } from "../tables/address_index.ts";
import { JOB_HEARTBEATS } from "../tables/common.ts";
import { CHAIN_STATS } from "../tables/rich.ts";
import { type IndexReader, indexReader, NODE_STATUS_KEY, type RecordedNodeStatus } from "./index/reader.ts";
import { publishedList, RICH_BLOCK_KEY } from "./rich_block.ts";

export const SIMULATED_KEY = "simulated";

export type TableReader = Pick<Engine, "read" | "meta">;

/** Reads one network's published tables. It creates nothing, so it works for a user who may only read. */
export interface StoreReader extends AsyncDisposable {
  readonly index: IndexReader;
  readonly tables: TableReader;
  /** Returns undefined if no follower has recorded a status, or this user may not read it. */
  recordedNodeStatus(): Promise<RecordedNodeStatus | undefined>;
  /** Returns true if `demo` made the results. */
  isSimulated(): Promise<boolean>;
  /** Returns the block of the published rich list, or undefined if its hash is not known. */
  richListBlock(): Promise<{ height: number; hash: string } | undefined>;
}

export function openStoreReader(target: StoreTarget, networkId: string): StoreReader {
  const engine = openEngine(target, networkId, { readOnly: true });
  return {
    tables: engine,
    index: indexReader(engine.readBlocks([ADDRESS_STATS])),
    recordedNodeStatus: async () => JSON.parse(await engine.meta(NODE_STATUS_KEY) ?? "null") ?? undefined,
    isSimulated: async () => await engine.meta(SIMULATED_KEY) === "true",
    async richListBlock() {
      const marker = await engine.meta(RICH_BLOCK_KEY);
      const list = await engine.read([CHAIN_STATS], (view) => publishedList(view, marker));
      return list?.hash === undefined ? undefined : { height: list.height, hash: list.hash };
    },
    [Symbol.asyncDispose]: () => engine[Symbol.asyncDispose](),
  };
}

/** Returns the id of the network whose results a store holds, if the store records it. */
export async function networkOfStore(target: StoreTarget): Promise<string | undefined> {
  await using engine = openEngine(target, undefined, { readOnly: true });
  return await engine.meta("network");
}

/** Throws whatever would stop a job from writing the tables, and creates nothing. Returns false if some are absent. */
export async function inspectTables(
  target: StoreTarget,
  networkId: string,
  tables: readonly Table[],
): Promise<boolean> {
  await using engine = openEngine(target, networkId, { readOnly: true });
  return await engine.inspect([JOB_HEARTBEATS, ...tables]);
}
