import { BitcensusError } from "../base/errors.ts";
import { toJson } from "../base/json.ts";
import { silentReporter } from "../base/reporter.ts";
import { aligned } from "../base/text.ts";
import { contains, parseRange } from "../bitcoin/ip_ranges.ts";
import { type Network, NETWORKS } from "../bitcoin/networks.ts";
import { likelyNetwork, locateNode, nodeIsKnown } from "../node/locate.ts";
import { checkCjdns, checkDescriptors, checkFolder, checkGeo, checkIpv6, checkProxy } from "../ops/check_box.ts";
import { checkIndexing } from "../ops/check_indexing.ts";
import { checkAccess, checkChain } from "../ops/check_node.ts";
import { checkStore } from "../ops/check_store.ts";
import { attempt, type Finding, warn } from "../ops/finding.ts";
import { snapshotBytesOf } from "../rich/dump.ts";
import { checkSnapshotAccess } from "../rich/snapshot_folder.ts";
import type { Command, JobContext } from "./command.ts";
import {
  GEO_OPTIONS,
  geoFilesOf,
  JSON_OPTION,
  namedNetwork,
  networkFolderOf,
  NODE_OPTIONS,
  SNAPSHOT_OPTIONS,
  WORK_OPTIONS,
} from "./common_options.ts";
import { connectNode, type NodeConnection, OPENBITCOIN_ENV_FILES, resultsNetwork } from "./connect.ts";
import { CRAWL_OPTIONS } from "./crawl_options.ts";
import { DIAL_OPTIONS, dialPathsOf, proxyAddressOf } from "./dial_options.ts";
import { chainAccess } from "./index.ts";
import { BUILD_OPTIONS, buildSettingsOf } from "./index_options.ts";
import type { Values } from "./options.ts";
import { Redactor } from "./redact.ts";
import { READER_OPTIONS } from "./results.ts";
import { dumpSettingsOf, RICH_OPTIONS } from "./rich_list.ts";
import { storeTargetOf } from "./store_options.ts";

const DOCTOR_OPTIONS = {
  json: JSON_OPTION,
  harvestConcurrency: CRAWL_OPTIONS.harvestConcurrency,
  snapshotDir: RICH_OPTIONS.snapshotDir,
  bitcoinCli: SNAPSHOT_OPTIONS.bitcoinCli,
  ...BUILD_OPTIONS,
  ...WORK_OPTIONS,
  ...DIAL_OPTIONS,
  ...READER_OPTIONS,
  ...NODE_OPTIONS,
  ...GEO_OPTIONS,
};

type DoctorValues = Values<typeof DOCTOR_OPTIONS>;

async function checkChainJobs(
  options: DoctorValues,
  connection: NodeConnection,
  context: JobContext,
): Promise<Finding[]> {
  const folder = networkFolderOf(options, connection.network);
  const [settings, target] = [buildSettingsOf(options, folder), storeTargetOf(options, folder)];
  const access = await chainAccess(options, connection, { ...context, reporter: silentReporter });
  const findings = await checkChain(access);
  const whole = findings.every(({ verdict }) => verdict !== "fail");
  const snapshots = async (): Promise<Finding[]> => {
    const dump = dumpSettingsOf(options, folder, connection);
    checkSnapshotAccess(dump.snapshotFolder, dump.nodeUid);
    const need = { what: "a snapshot", bytes: snapshotBytesOf(connection.network) };
    return await checkFolder(dump.snapshotFolder, { ...settings, need });
  };
  return [
    ...findings,
    ...whole
      ? await attempt(
        "index",
        () => checkIndexing(access, settings, { target, blocksFolder: connection.folders()?.blocks }),
      )
      : [],
    ...await attempt("snapshots", snapshots, "warn"),
  ];
}

async function checkNode(
  options: DoctorValues,
  context: JobContext,
): Promise<{ findings: Finding[]; network?: Network }> {
  const likely = namedNetwork(options) ?? likelyNetwork(options);
  if (!nodeIsKnown(options, likely)) {
    const remedy = "Start bitcoind, or name it with --bitcoin-dir, --rpc-cookie or --rpc-url";
    return { findings: [warn("node", "none is found, and index and rich-list need one", remedy)] };
  }
  const findings = await attempt(
    "node",
    () => checkAccess(locateNode(options, likely), options.bitcoinCli !== undefined, context.signal),
  );
  if (findings.some(({ verdict }) => verdict === "fail")) return { findings };
  let network: Network | undefined;
  const more = await attempt("node", async () => {
    using connection = await connectNode(options, context, { patienceMs: 0 });
    network = connection.network;
    return await checkChainJobs(options, connection, context);
  });
  return { findings: [...findings, ...more], network };
}

async function checkDialling(options: DoctorValues, signal: AbortSignal): Promise<Finding[]> {
  using resources = new DisposableStack();
  const sockets = dialPathsOf(options, resources).reduce(
    (sum, path) => sum + path.concurrency,
    options.harvestConcurrency,
  );
  const proxies = [...options.tor.map((tor) => ["--tor", tor]), ["--proxy", options.proxy], [
    "--i2p-sam",
    options.i2pSam,
  ]];
  const [globalIpv6] = parseRange("2000::/3")!;
  const ipv6Dialled = options.proxy === undefined && options.only.length === 0 &&
    !options.exclude.some((range) => contains(parseRange(range)!, globalIpv6));
  return [
    checkDescriptors(sockets),
    ...ipv6Dialled ? [checkIpv6()] : [],
    ...options.cjdns ? [checkCjdns()] : [],
    ...await Promise.all(
      proxies.flatMap(([flag, address]) => address ? checkProxy(flag!, proxyAddressOf(address), signal) : []),
    ),
  ];
}

async function examine(options: DoctorValues, context: JobContext): Promise<Finding[]> {
  const node = await checkNode(options, context);
  // A store that cannot say has a finding of its own.
  const network = node.network ?? await resultsNetwork(options).catch(() => NETWORKS.mainnet);
  const folder = networkFolderOf(options, network);
  return [
    ...node.findings,
    ...await checkStore(storeTargetOf(options, folder), network.id),
    ...await checkFolder(folder, { minFreeBytes: options.minFree * 1e6 }),
    ...await checkDialling(options, context.signal),
    ...await checkGeo(geoFilesOf(options), Date.now(), context.signal),
  ];
}

export const doctorCommand: Command<typeof DOCTOR_OPTIONS> = {
  usage: "doctor",
  help: "check the node, the store and this box, and give the remedy for each finding",
  options: DOCTOR_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    const redactor = new Redactor().addOptions(DOCTOR_OPTIONS, options);
    const findings = (await examine(options, context)).map((finding) => (
      { ...finding, detail: redactor.redact(finding.detail), remedy: finding.remedy && redactor.redact(finding.remedy) }
    ));
    context.signal.throwIfAborted();
    const failed = findings.filter(({ verdict }) => verdict === "fail").map(({ check }) => check);
    const rows = findings.flatMap(({ verdict, check, detail, remedy }) => [
      [verdict === "ok" ? verdict : verdict.toUpperCase(), check, detail],
      ...remedy === null ? [] : [["", "", `-> ${remedy}`]],
    ]);
    context.printLine(
      options.json || !Deno.stdout.isTerminal() ? toJson({ passed: failed.length === 0, findings }) : aligned(rows),
    );
    if (failed.length > 0) throw new BitcensusError(`These checks failed: ${failed.join(", ")}`);
    return undefined;
  },
};
