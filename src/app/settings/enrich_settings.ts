import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import { withReason } from "../../enrich/job.ts";
import { nebulaPlan, type NebulaSettings, type Plan } from "../../enrich/plan.ts";
import type { IpinfoSettings } from "../../enrich/providers/ipinfo.ts";
import { CENSUS_QUERY, hoprQuery } from "../../enrich/sources/queries.ts";
import type { GeoFiles } from "../../geo/geo.ts";
import type { StoreTarget } from "../../store/target.ts";
import { type EnrichValues, IPS_MAX } from "../options/enrich_options.ts";
import { geoFilesOf } from "./geo_files.ts";
import { lazy } from "./lazy.ts";
import { type StorageSettings, storageSettingsOf } from "./places.ts";

const DEFAULT_DAILY_LIMITS = { "ipinfo": 50_000, "ipinfo-lite": 0 };

export type ProviderSettings =
  | { readonly name: "offline" }
  | Omit<IpinfoSettings, "token"> & {
    readonly token: string | undefined;
    readonly limits: { readonly perDay: number; readonly perMonth: number };
  };

export interface EnrichSetup {
  readonly dryRun: boolean;
  readonly continuous: boolean;
  readonly sleepMs: number;
  readonly healthEvery: number;
  /** Plans a run that starts at this time. */
  planAt(nowMs: number): Plan;
  readonly provider: ProviderSettings;
  readonly table: string;
  readonly storage: StorageSettings;
  /** ip-crawler's variables name this store. It takes precedence over `storage.store`. */
  readonly inheritedStore: StoreTarget | undefined;
  /** This is true if --db is given. Such a store is used whatever network it holds. */
  readonly storeIsUrl: boolean;
  /** This is false if the state must last, or if its folder was named. */
  readonly stateMayBeTemporary: boolean;
  /** This is resolved on use, because the default folder is under a home folder, which a container's user may lack. */
  geoFiles(): GeoFiles;
}

/** Returns the store that ip-crawler's variables name, if any of them is set and `--db` is not. */
export function inheritedClickHouse(options: EnrichValues): StoreTarget | undefined {
  const { clickhouseHost: host, clickhousePort: port, clickhouseUser: user, clickhousePassword: password } = options;
  const database = options.clickhouseDatabase;
  if (options.db !== undefined || (host ?? port ?? user ?? password ?? database) === undefined) return undefined;
  return {
    engine: "clickhouse",
    host: host ?? "localhost",
    port: port ?? 8443,
    secure: options.clickhouseSecure,
    database: options.dbSchema ?? database ?? "crawlers_data",
    user: user ?? "default",
    password,
    sslRootCert: options.dbSslRootCert,
  };
}

function sourceNameOf(options: EnrichValues, hasInheritedStore: boolean): string {
  const { source, ipsFile, ipsQuery } = options;
  const refuse = (message: string): never => {
    throw withReason("source", new UsageError(message));
  };
  if (ipsFile !== undefined && ipsQuery !== undefined) refuse("Give --ips-file or --ips-query, not both");
  if ((ipsFile ?? ipsQuery) !== undefined) return ipsFile === undefined ? "ad-hoc" : "file";
  const onClickHouse = options.db?.startsWith("clickhouse") ?? hasInheritedStore;
  const name = source ?? (onClickHouse ? "nebula" : "census");
  if (!["census", "nebula", "hopr"].includes(name)) {
    refuse(`--source must be census, nebula or hopr, not ${quoted(name)}`);
  }
  return name === "nebula" && !onClickHouse ? refuse("Nebula's visits are in ClickHouse. Name that store") : name;
}

function nebulaSettingsOf(options: EnrichValues, maxIps: number): NebulaSettings {
  return {
    maxIps,
    nebulaTable: options.nebulaTable,
    forkDigests: options.forkDigests,
    since: options.since,
    until: options.until,
    lookbackDays: options.lookbackDays,
    recentDays: options.recentDays,
    chunkHours: options.chunkHours,
    sweepDays: options.sweepDays,
    sweepMaxIps: options.sweepMaxIps,
    sweepMaxSeconds: options.sweepMaxSeconds,
  };
}

function plannerOf(options: EnrichValues, source: string): EnrichSetup["planAt"] {
  const maxIps = options.maxIps ?? (options.provider === "offline" ? IPS_MAX : 10_000);
  if (source === "nebula") {
    const nebula = nebulaSettingsOf(options, maxIps);
    return (nowMs) => nebulaPlan(nebula, nowMs);
  }
  if ((options.since ?? options.until ?? options.lookbackDays) !== undefined) {
    throw withReason("window", new UsageError("--since, --until and --lookback-days go with the Nebula source"));
  }
  const query = options.ipsQuery ?? (source === "hopr" ? hoprQuery(options.hoprTable) : CENSUS_QUERY);
  const list = options.ipsFile === undefined ? { query } : { file: options.ipsFile };
  return () => ({ source, recent: { parts: [list], maxIps } });
}

function providerSettingsOf(options: EnrichValues): ProviderSettings {
  const name = options.provider;
  if (name === "offline") return { name };
  return {
    name,
    token: options.ipinfoToken,
    baseUrl: options.ipinfoUrl,
    batches: !options.noBatch,
    attempts: options.maxRetries,
    timeoutMs: 1000 * options.requestTimeout,
    retryDelayMs: 1000 * options.retryDelay,
    limits: { perDay: options.rateLimit ?? DEFAULT_DAILY_LIMITS[name], perMonth: options.monthlyBudget },
  };
}

export function enrichSetupOf(options: EnrichValues): EnrichSetup {
  const { once, continuous, since, until, crawlerMode = "" } = options;
  const dryRun = options.dryRun || crawlerMode === "dry-run";
  if (continuous && (once || dryRun)) throw new UsageError("--continuous goes with neither --once nor --dry-run");
  const singleRun = once || dryRun || (since ?? until) !== undefined || ["once", "single-run"].includes(crawlerMode);
  const inheritedStore = inheritedClickHouse(options);
  const source = sourceNameOf(options, inheritedStore !== undefined);
  const storage = storageSettingsOf(options);
  return {
    dryRun,
    continuous: continuous || (!singleRun && source === "nebula"),
    sleepMs: 1000 * options.sleepSeconds,
    healthEvery: options.healthEvery,
    planAt: plannerOf(options, source),
    provider: providerSettingsOf(options),
    table: options.provider === "offline" ? `${options.table}_offline` : options.table,
    storage,
    inheritedStore,
    storeIsUrl: options.db !== undefined,
    stateMayBeTemporary: storage.dataFolderIsDefault && options.monthlyBudget === 0,
    geoFiles: lazy(() => geoFilesOf(options, () => storage.dataFolder)),
  };
}
