import { systemClock } from "../base/clock.ts";
import { UsageError } from "../base/errors.ts";
import { silentReporter } from "../base/reporter.ts";
import { runAudit } from "../index/audit/audit.ts";
import { auditByScan } from "../index/audit/by_scan.ts";
import { auditBySite } from "../index/audit/by_site.ts";
import { auditBySnapshot } from "../index/audit/by_snapshot.ts";
import type { AuditSummary } from "../index/audit/findings.ts";
import { addressesToCheck } from "../index/audit/sample.ts";
import { chooseSource } from "../node/block_source.ts";
import { privilegedCalls } from "../node/privileged.ts";
import { openStore, openStoreReader } from "../store/store.ts";
import type { JobContext } from "./command.ts";
import { networkFolderOf, workSettingsOf } from "./common_options.ts";
import { connectNode, resultsNetwork } from "./connect.ts";
import type { IndexValues } from "./index_options.ts";
import { storeTargetOf } from "./store_options.ts";

const SAMPLE = { node: 500, site: 20 };

export async function verifyWith(options: IndexValues, context: JobContext): Promise<AuditSummary> {
  const { snapshot, against, address, txoutsetHash } = options;
  if (snapshot !== undefined && (against !== undefined || address.length > 0)) {
    throw new UsageError("--snapshot checks every address: it goes with neither --against nor --address");
  }
  const patienceMs = 1000 * (options.nodeWaitSeconds ?? 3600);
  using connection = against === undefined ? await connectNode(options, context, { patienceMs }) : undefined;
  const network = connection?.network ?? await resultsNetwork(options);
  const folder = networkFolderOf(options, network);
  const target = storeTargetOf(options, folder);
  await using store = openStore(target, network.id);
  await using reader = openStoreReader(target, network.id);
  const job = { ...context, network, folder, clock: systemClock, store: await store.index() };
  const pick = (sample: number): Promise<string[]> =>
    addressesToCheck(job, { named: address, sample: options.sample ?? sample, tables: reader.tables });
  if (connection === undefined) {
    return await runAudit(job, "site", async () => auditBySite(job, await pick(SAMPLE.site), against!));
  }

  const { node } = connection;
  const source = await chooseSource(node, { wanted: options.source, network }, silentReporter);
  const withNode = { ...job, node, source, privileged: privilegedCalls(node, options.bitcoinCli) };
  if (snapshot === undefined) {
    return await runAudit(job, "node", async () => auditByScan(withNode, await pick(SAMPLE.node)));
  }
  const work = workSettingsOf(options, folder, "audit-buckets");
  return await runAudit(job, "snapshot", () => auditBySnapshot(withNode, { path: snapshot, hash: txoutsetHash, work }));
}
