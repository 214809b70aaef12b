import type { Network } from "../../bitcoin/networks.ts";
import type { CrawlSettings } from "../../census/settings.ts";
import type { GeoFiles } from "../../geo/geo.ts";
import type { NodeHints } from "../../node/config/locate.ts";
import type { CrawlValues } from "../options/crawl_options.ts";
import { millisecondsIn } from "../../base/options.ts";
import { clearnetDeadlinesOf, type DialSettings, dialSettingsOf } from "./dial_settings.ts";
import { geoFilesOf } from "./geo_files.ts";
import { nodeSettingsOf } from "./node_settings.ts";
import type { StorageLocation } from "./places.ts";

/** A crawl gets its first addresses from these sources. */
export interface SeedSources {
  readonly seeds: readonly string[];
  readonly files: readonly string[];
  /** The node is undefined if no Bitcoin Core node is to be asked. */
  readonly node: NodeHints | undefined;
  readonly dns: boolean;
}

/** A crawl job is built from these settings. */
export interface CrawlSetup {
  readonly settings: CrawlSettings;
  readonly dial: DialSettings;
  readonly sources: SeedSources;
  /** Without geo files, no node is located. */
  readonly geoFiles: GeoFiles | undefined;
}

export function crawlSettingsOf(options: CrawlValues, network: Network): CrawlSettings {
  return {
    network,
    only: options.only,
    exclude: options.exclude,
    addrMaxAgeDays: options.addrMaxAgeDays,
    transport: options.transport,
    rate: options.rate,
    budgetMs: options.budgetMs,
    resumeWithinMs: options.resumeWithinMs,
    bootstrapTimeoutMs: options.bootstrapTimeoutMs,
    ...clearnetDeadlinesOf(options),
    getaddrTimeoutMs: options.getaddrTimeoutMs,
    retryDelayMs: options.retryDelayMs,
    userAgent: options.userAgent,
    protocolVersion: options.protocolVersion,
    services: BigInt(options.services),
    latePoolSize: options.harvestConcurrency,
    latePeersMax: options.harvestPeers * options.harvestRounds,
    recheckWithinMs: options.recheck || options.every !== undefined ? millisecondsIn(options.censusEvery) : 0,
    candidatesMax: options.maxCandidates,
    dialsMax: options.dials ?? Infinity,
    reachableTarget: options.okTarget || Infinity,
  };
}

export function crawlSetupOf(
  options: CrawlValues,
  location: Pick<StorageLocation, "network" | "dataFolder">,
): CrawlSetup {
  return {
    settings: crawlSettingsOf(options, location.network),
    dial: dialSettingsOf(options),
    sources: {
      seeds: options.seed,
      files: options.seedsFile,
      node: options.noNode ? undefined : nodeSettingsOf(options, location.network),
      dns: !options.noDns,
    },
    geoFiles: geoFilesOf(options, () => location.dataFolder),
  };
}
