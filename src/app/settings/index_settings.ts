import { UsageError } from "../../base/errors.ts";
import type { SourceChoice } from "../../node/block_source.ts";
import { INDEX_MODES, type IndexValues } from "../options/index_options.ts";
import { flagOf } from "../../base/options.ts";
import { type NodeSettings } from "./node_settings.ts";
import { type StorageSettings, storageSettingsOf } from "./places.ts";
import { type BuildLimits, buildLimitsOf } from "./work_settings.ts";

type Mode = keyof typeof INDEX_MODES;

/** Says what `index --verify` checks, and against what. */
export interface VerifySettings {
  readonly snapshot: string | undefined;
  readonly txoutsetHash: string | undefined;
  readonly siteUrl: string | undefined;
  readonly addresses: readonly string[];
  readonly sample: number | undefined;
  readonly bitcoinCli: string | undefined;
}

export interface IndexSettings {
  readonly mode: Mode;
  readonly storage: StorageSettings;
  readonly node: NodeSettings;
  readonly nodeWaitMs: number;
  readonly source: SourceChoice;
  readonly limits: BuildLimits;
  /** A full build runs only these phases. */
  readonly phases: "scan" | "fold" | "all";
  readonly restart: boolean;
  readonly takeOver: boolean;
  readonly incrementalBlocksMax: number;
  readonly benchBlocks: number | undefined;
  readonly verify: VerifySettings;
}

export function isBuild({ full, scanOnly, foldOnly, restart }: IndexValues): boolean {
  return full || scanOnly || foldOnly || restart;
}

function modeOf(options: IndexValues): Mode {
  const all = Object.keys(INDEX_MODES) as Mode[];
  const { scanOnly, foldOnly, restart } = options;
  const chosen = all.filter((mode) => mode === "full" ? isBuild(options) : options[mode]);
  if (chosen.length !== 1) throw new UsageError(`index takes exactly one of ${all.map(flagOf).join(", ")}`);
  if (foldOnly && (scanOnly || restart)) {
    throw new UsageError("--fold-only goes with neither --scan-only nor --restart");
  }
  const mode = chosen[0]!;
  if (mode !== "verify" && (options.snapshot ?? options.against ?? options.address[0]) !== undefined) {
    throw new UsageError("--snapshot, --against and --address go with --verify");
  }
  if (options.history && mode !== "full") {
    throw new UsageError("--history goes with --full. The follower keeps whatever the build made, with no flag");
  }
  return mode;
}

function verifySettingsOf(options: IndexValues): VerifySettings {
  const { snapshot, txoutsetHash, against, address, sample, bitcoinCli } = options;
  if (snapshot !== undefined && (against !== undefined || address.length > 0)) {
    throw new UsageError("--snapshot checks every address: it goes with neither --against nor --address");
  }
  return { snapshot, txoutsetHash, siteUrl: against, addresses: address, sample, bitcoinCli };
}

export function indexSettingsOf(options: IndexValues): IndexSettings {
  const mode = modeOf(options);
  const storage = storageSettingsOf(options);
  return {
    mode,
    storage,
    node: storage.node,
    nodeWaitMs: 1000 * (options.nodeWaitSeconds ?? (mode === "incremental" ? 30 : 3600)),
    source: options.source,
    limits: { ...buildLimitsOf(options), history: options.history },
    phases: options.scanOnly ? "scan" : options.foldOnly ? "fold" : "all",
    restart: options.restart,
    takeOver: options.takeOver,
    incrementalBlocksMax: options.maxBlocks,
    benchBlocks: options.bench,
    verify: verifySettingsOf(options),
  };
}
