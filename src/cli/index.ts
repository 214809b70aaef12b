import { systemClock } from "../base/clock.ts";
import { LockHeldError, UsageError } from "../base/errors.ts";
import { silentReporter } from "../base/reporter.ts";
import type { AuditSummary } from "../index/audit/findings.ts";
import { benchScan, type BenchSummary } from "../index/bench.ts";
import { IndexState } from "../index/index_state.ts";
import type { ChainAccess } from "../index/job.ts";
import { type IndexSummary, runFollow, runFull, runIncremental } from "../index/runs.ts";
import { type IndexStatus, indexStatus } from "../index/status.ts";
import { chooseFiles, chooseSource } from "../node/block_source.ts";
import { openStore } from "../store/store.ts";
import type { Command, JobContext } from "./command.ts";
import { networkFolderOf } from "./common_options.ts";
import { connectNode, type NodeConnection, OPENBITCOIN_ENV_FILES } from "./connect.ts";
import { type BUILD_OPTIONS, buildSettingsOf, INDEX_MODES, INDEX_OPTIONS, type IndexValues } from "./index_options.ts";
import { flagOf, type Values } from "./options.ts";
import { nodeHeightIfUp, openResults } from "./results.ts";
import { storeTargetOf } from "./store_options.ts";
import { verifyWith } from "./verify.ts";

type Mode = keyof typeof INDEX_MODES;
export type IndexResult = IndexSummary | IndexStatus | BenchSummary | AuditSummary;

function modeOf(options: IndexValues): Mode {
  const all = Object.keys(INDEX_MODES) as Mode[];
  const { scanOnly, foldOnly, restart } = options;
  const chosen = all.filter((mode) => options[mode] || (mode === "full" && (scanOnly || foldOnly || restart)));
  if (chosen.length !== 1) throw new UsageError(`index takes exactly one of ${all.map(flagOf).join(", ")}`);
  if (foldOnly && (scanOnly || restart)) {
    throw new UsageError("--fold-only goes with neither --scan-only nor --restart");
  }
  if (chosen[0] !== "verify" && (options.snapshot ?? options.against ?? options.address[0]) !== undefined) {
    throw new UsageError("--snapshot, --against and --address go with --verify");
  }
  return chosen[0]!;
}

async function status(options: IndexValues, context: JobContext): Promise<IndexStatus> {
  await using results = await openResults(options);
  const { index, network, folder } = results;
  const nodeHeight = await nodeHeightIfUp(options, network, context);
  return await indexStatus(index, { networkId: network.id, folder, nodeHeight });
}

export async function chainAccess(
  options: Values<typeof BUILD_OPTIONS>,
  { node, network, folders }: NodeConnection,
  context: JobContext,
  { quiet = false, scans = true } = {},
): Promise<ChainAccess> {
  const choice = { wanted: options.source, network };
  const files = scans ? chooseFiles(folders()?.blocks, choice, context.reporter) : undefined;
  const source = await chooseSource(node, choice, quiet || files ? silentReporter : context.reporter);
  return { ...context, network, node, source, files, clock: systemClock };
}

export async function indexWith(options: IndexValues, context: JobContext): Promise<IndexResult> {
  const mode = modeOf(options);
  if (mode === "status") return await status(options, context);
  if (mode === "verify") return await verifyWith(options, context);
  const waitSeconds = options.nodeWaitSeconds ?? (mode === "incremental" ? 30 : 3600);
  using connection = await connectNode(options, context, { patienceMs: 1000 * waitSeconds, wait: mode === "follow" });
  const folder = networkFolderOf(options, connection.network);
  const settings = buildSettingsOf(options, folder);
  if (mode === "bench") {
    return await benchScan(await chainAccess(options, connection, context), settings, options.bench!);
  }

  using state = new IndexState(folder, `index ${flagOf(mode)}`);
  await using store = openStore(storeTargetOf(options, folder), connection.network.id);
  const writer = { name: `${Deno.hostname()}:${folder}`, takeOver: options.takeOver };
  // An incremental run must stay silent, and its summary names the source.
  const access = await chainAccess(options, connection, context, {
    quiet: options.incremental,
    scans: mode === "full" && !options.foldOnly,
  });
  const job = { ...access, state, store: await store.index(writer) };
  if (mode === "follow") return await runFollow(job);
  if (mode === "incremental") return await runIncremental(job, options.maxBlocks);
  if (options.restart) state.forgetBuild();
  return await runFull(job, settings, options.scanOnly ? "scan" : options.foldOnly ? "fold" : "all");
}

export const indexCommand: Command<typeof INDEX_OPTIONS> = {
  usage: "index",
  help: "build, follow, inspect or audit the index of every address's lifetime totals",
  options: INDEX_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    // Run from blocknotify or a timer, it speaks only when there is news.
    const speaks = !options.incremental || Deno.stdout.isTerminal();
    try {
      const result = await indexWith(options, context);
      const idle = result.mode === "incremental" && result.blocks_applied + result.blocks_undone === 0;
      return idle && !speaks ? undefined : result;
    } catch (error) {
      if (options.follow && context.signal.aborted) return undefined;
      if (!(options.incremental && error instanceof LockHeldError)) throw error;
      if (speaks) context.reporter.note(error.message);
      return undefined;
    }
  },
};
