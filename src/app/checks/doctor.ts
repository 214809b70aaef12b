import { silentReporter } from "../../base/reporter.ts";
import { type Network, NETWORKS } from "../../bitcoin/networks.ts";
import { contains, parseRange } from "../../bitcoin/p2p/ip_ranges.ts";
import type { SourceChoice } from "../../node/block_source.ts";
import { readBitcoinConf } from "../../node/config/data_folder.ts";
import { isNodeConfigured, likelyNetwork, locateNode } from "../../node/config/locate.ts";
import { checkCjdns, checkDescriptors, checkFolder, checkGeo, checkIpv6, checkProxy } from "../../ops/check_box.ts";
import { checkIndexing } from "../../ops/check_indexing.ts";
import { checkAccess, checkChain } from "../../ops/check_node.ts";
import { type Finding, runCheck, warn } from "../../ops/finding.ts";
import { snapshotBytesOf } from "../../rich/dump.ts";
import { checkSnapshotAccess } from "../../rich/snapshot_folder.ts";
import { checkFileFits } from "../../state/disk_probe.ts";
import { chainAccess, connectNode, type NodeConnection } from "../connect.ts";
import type { JobContext } from "../context.ts";
import { dumpSettingsOf } from "../jobs/rich_list.ts";
import { DOCTOR_OPTIONS } from "../options/ops_options.ts";
import type { Values } from "../../base/options.ts";
import { Redactor } from "../redact.ts";
import { type DialSettings, dialSettingsOf } from "../settings/dial_settings.ts";
import { geoFilesOf } from "../settings/geo_files.ts";
import { type NodeSettings } from "../settings/node_settings.ts";
import { findStorageLocation } from "../find_network.ts";
import { storageLocationFor, type StorageSettings, storageSettingsOf } from "../settings/places.ts";
import { type BuildLimits, buildLimitsOf, withBucketFolder } from "../settings/work_settings.ts";
import { checkStores, type JobOptionReaders } from "./doctor_stores.ts";

export interface DoctorContext extends JobContext {
  readonly jobOptions: JobOptionReaders;
}

interface ChainJobSettings {
  readonly storage: StorageSettings;
  readonly node: NodeSettings;
  readonly source: SourceChoice;
  readonly limits: BuildLimits;
  readonly snapshotDir: string | undefined;
  readonly usesBitcoinCli: boolean;
}

interface CrawlJobSettings {
  readonly dial: DialSettings;
  readonly harvestConcurrency: number;
  readonly only: readonly string[];
  readonly exclude: readonly string[];
}

/** Checks what `index` and `rich-list` need of a node that answers. */
async function checkChainJobs(
  { storage, source, limits, snapshotDir }: ChainJobSettings,
  connection: NodeConnection,
  context: JobContext,
): Promise<Finding[]> {
  const { network, networkFolder, target } = storageLocationFor(storage, connection.network);
  const build = withBucketFolder(limits, networkFolder, "index");
  const access = await chainAccess(source, connection, { signal: context.signal, reporter: silentReporter });
  const findings = await checkChain(access);
  const indexing = (): Promise<Finding[]> =>
    checkIndexing(access, build, { target, blocksFolder: connection.folders()?.blocks });
  const snapshots = async (): Promise<Finding[]> => {
    const dump = dumpSettingsOf({ snapshotDir }, networkFolder, connection);
    checkSnapshotAccess(dump.snapshotFolder, dump.nodeUid);
    const need = { what: "a snapshot", bytes: snapshotBytesOf(network) };
    checkFileFits(dump.snapshotFolder, need.bytes, "--snapshot-dir");
    return await checkFolder(dump.snapshotFolder, { minFreeBytes: limits.minFreeBytes, need });
  };
  if (findings.every(({ verdict }) => verdict !== "fail")) findings.push(...await runCheck("index", indexing));
  return [...findings, ...await runCheck("snapshots", snapshots, "warn")];
}

/** Returns the findings and, if the node answers, its network. */
async function checkNode(
  settings: ChainJobSettings,
  context: JobContext,
): Promise<{ findings: Finding[]; network?: Network }> {
  const { node, usesBitcoinCli } = settings;
  if (!isNodeConfigured(node, node.namedNetwork ?? likelyNetwork(node))) {
    const remedy = "Start bitcoind, or name it with --bitcoin-dir, --bitcoin-conf, --rpc-cookie or --rpc-url";
    return { findings: [warn("node", "none is found, and index and rich-list need one", remedy)] };
  }
  const findings = await runCheck(
    "node",
    () => checkAccess(locateNode(node, node.namedNetwork), usesBitcoinCli, context.signal),
  );
  if (findings.some(({ verdict }) => verdict === "fail")) {
    const remedy = "If it sets the network, the port or the data folder, give --network, --rpc-port or --bitcoin-dir";
    const unread = readBitcoinConf(node).unreadable.map((path) => warn("settings", `cannot read ${path}`, remedy));
    return { findings: [...findings, ...unread] };
  }
  let network: Network | undefined;
  const more = await runCheck("node", async () => {
    using connection = await connectNode(node, context, { waitMs: 0 });
    network = connection.network;
    return await checkChainJobs(settings, connection, context);
  });
  return { findings: [...findings, ...more], network };
}

async function checkDialling(
  { dial, harvestConcurrency, only, exclude }: CrawlJobSettings,
  signal: AbortSignal,
): Promise<Finding[]> {
  const { clearnet, tor, i2p, cjdns } = dial;
  const sockets = [clearnet, ...tor, i2p, cjdns].reduce(
    (sum, path) => sum + (path?.limits.concurrency ?? 0),
    harvestConcurrency,
  );
  const [globalIpv6] = parseRange("2000::/3")!;
  const dialsIpv6 = clearnet.proxy === undefined && only.length === 0 &&
    !exclude.some((range) => contains(parseRange(range)!, globalIpv6));
  return [
    checkDescriptors(sockets),
    ...dialsIpv6 ? [checkIpv6()] : [],
    ...cjdns ? [checkCjdns()] : [],
    ...await Promise.all([
      ...tor.map(({ proxy }) => checkProxy("--tor", proxy, signal)),
      ...clearnet.proxy ? [checkProxy("--proxy", clearnet.proxy, signal)] : [],
      ...i2p ? [checkProxy("--i2p-sam", i2p.proxy, signal)] : [],
    ]),
  ];
}

/** Runs every check. The findings hold no secrets. */
export async function runDoctor(options: Values<typeof DOCTOR_OPTIONS>, context: DoctorContext): Promise<Finding[]> {
  const { source, snapshotDir, harvestConcurrency, only, exclude } = options;
  const storage = storageSettingsOf(options);
  const chainJobs = {
    storage,
    node: storage.node,
    source,
    limits: buildLimitsOf(options),
    snapshotDir,
    usesBitcoinCli: options.bitcoinCli !== undefined,
  };
  const crawlJob = { dial: dialSettingsOf(options), harvestConcurrency, only, exclude };
  const geoFiles = geoFilesOf(options, () => storage.dataFolder);
  const redactor = new Redactor().addOptions(DOCTOR_OPTIONS, options);

  const { findings, network } = await checkNode(chainJobs, context);
  // If the store cannot be asked for its network, `checkStores` reports why.
  const location = network === undefined
    ? await findStorageLocation(storage).catch(() => storageLocationFor(storage, NETWORKS.mainnet))
    : storageLocationFor(storage, network);
  findings.push(
    ...await checkStores(location, context.jobOptions, redactor),
    ...await checkFolder(location.networkFolder, { minFreeBytes: chainJobs.limits.minFreeBytes, holdsState: true }),
    ...await checkDialling(crawlJob, context.signal),
    ...await checkGeo(geoFiles, Date.now(), context.signal),
  );
  context.signal.throwIfAborted();
  return findings.map(({ check, verdict, detail, remedy }) => (
    { check, verdict, detail: redactor.redact(detail), remedy: remedy && redactor.redact(remedy) }
  ));
}
