/** Holds what the jobs of one `run` share, and makes each job's options from those of `run`. */
import { totalmem } from "node:os";
import { dirname, join, resolve } from "node:path";
import { constrainedMemory } from "node:process";
import { UsageError } from "../../base/errors.ts";
import { isWithin, statIfVisible } from "../../base/files.ts";
import type { Options, Values } from "../../base/options.ts";
import { NODE_CRAWLER_CSV } from "../../geo/geo.ts";
import { bitcoinDirOf } from "../../node/config/data_folder.ts";
import type { NodeProxy } from "../../node/rpc/proxy.ts";
import type { FileAccess } from "../../ops/landlock.ts";
import type { QuestionContext } from "../../queries/context.ts";
import { NODE_OPTIONS, WORK_OPTIONS } from "../options/common_options.ts";
import type { RunValues } from "../options/run_options.ts";
import { geoFilesOf } from "../settings/geo_files.ts";
import type { StorageLocation } from "../settings/places.ts";
import type { NodeCheck } from "./node_check.ts";

/** The node, the page cache, the crawler and the server need the rest of the box's memory. */
const MEMORY_SHARE = 1 / 12;
const MEMORY_MB_MIN = 64;

export interface Box {
  readonly options: RunValues;
  readonly location: StorageLocation;
  /** The network is a guess while a node that is named has never answered. */
  readonly isNetworkGuessed: boolean;
  readonly results: QuestionContext;
  readonly proxy: NodeProxy;
  /** A confined job may use only these files. */
  readonly access: FileAccess;
  /** Gives the result of the latest check. */
  node(): NodeCheck;
}

/** Returns the `--memory` for a box. By default it is this one, or the limit of its container or unit. */
export function memoryForBox(bytes: number = Math.min(totalmem(), constrainedMemory() || Infinity)): number {
  const megabytes = bytes * MEMORY_SHARE / 1e6;
  return Math.round(Math.max(MEMORY_MB_MIN, Math.min(WORK_OPTIONS.memory.fallback, megabytes)));
}

/** Gives a job the values of `run` that it has options for, its own defaults for the rest, and then `chosen`. */
export function jobValues<Declared extends Options>(
  declared: Declared,
  { options, location: { network } }: Pick<Box, "options" | "location">,
  chosen: Partial<Values<Declared>> = {},
): Values<Declared> {
  const given: Record<string, unknown> = {
    ...options,
    memory: options.memory ?? memoryForBox(),
    // The id also names a custom signet, whose challenge only the node may know.
    network: network.id,
    signetChallenge: undefined,
  };
  const values = Object.entries(declared).map(([key, { fallback }]) => [key, given[key] ?? fallback]);
  return { ...Object.fromEntries(values), ...chosen };
}

export async function hasHeartbeat({ results }: Box, name: string): Promise<boolean> {
  return (await results.published.heartbeats()).some(({ job }) => job === name);
}

/** Replaces the node's settings with an address of the proxy, so that a confined job holds no login of the node's. */
export function throughProxy(
  box: Box,
  methods: readonly string[],
): Partial<Values<typeof NODE_OPTIONS>> & { dataDir: string } {
  const unset = Object.entries(NODE_OPTIONS).map(([key, { fallback }]) => [key, fallback]);
  return { ...Object.fromEntries(unset), rpcUrl: box.proxy.urlFor(methods), dataDir: box.location.dataFolder };
}

const isNodeFolder = (folder: string): boolean => statIfVisible(join(folder, "chainstate")) !== undefined;

/** Lists the files that the crawler and the server need. Throws if the node's folder would be among them. */
export function confinedAccess({ options, location }: Pick<Box, "options" | "location">): FileAccess {
  const { networkFolder, dataFolder, target } = location;
  const { geoDir, geoCsv, geoMmdb } = geoFilesOf(options, () => dataFolder);
  const storeFolder = target.engine === "sqlite" ? [dirname(target.path)] : [];
  const socketFolder = target.engine === "postgres" && target.host.startsWith("/") ? [target.host] : [];
  const certificate = target.engine === "sqlite" ? [] : target.sslRootCert ?? [];
  const write = [...new Set([networkFolder, ...storeFolder, ...socketFolder])];
  const bitcoinDir = bitcoinDirOf(options);
  const exposing = [...write, resolve(geoDir)].find((folder) => isWithin(bitcoinDir, folder) || isNodeFolder(folder));
  if (exposing !== undefined) {
    throw new UsageError(
      `The crawler and the server may use all of ${exposing}, which holds the node's files, and may hold its wallets. ` +
        "Give --data-dir, --geo-dir and an SQLite --db a folder apart from the node's",
    );
  }
  const read = [
    geoDir,
    ...geoCsv,
    ...geoMmdb,
    NODE_CRAWLER_CSV,
    ...options.seedsFile,
    options.poolsFile ?? [],
    certificate,
  ].flat();
  return { read: read.map((path) => resolve(path)), write };
}
