import { systemClock } from "../../base/clock.ts";
import { silentReporter } from "../../base/reporter.ts";
import { runAudit } from "../../index/audit/audit.ts";
import { auditByScan } from "../../index/audit/by_scan.ts";
import { auditBySite } from "../../index/audit/by_site.ts";
import { auditBySnapshot } from "../../index/audit/by_snapshot.ts";
import type { AuditSummary } from "../../index/audit/findings.ts";
import { addressesToCheck } from "../../index/audit/sample.ts";
import { chooseSource } from "../../node/block_source.ts";
import { privilegedCalls } from "../../node/utxo/privileged.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import { connectNode } from "../connect.ts";
import type { JobContext } from "../context.ts";
import type { IndexSettings } from "../settings/index_settings.ts";
import { findStorageLocation } from "../find_network.ts";
import { storageLocationFor } from "../settings/places.ts";
import { withBucketFolder, type WorkLimits } from "../settings/work_settings.ts";
import { openStore } from "../stores.ts";

type AuditSettings = Pick<IndexSettings, "storage" | "node" | "nodeWaitMs" | "source" | "verify"> & {
  readonly limits: WorkLimits;
};

const DEFAULT_SAMPLE = { node: 500, site: 20 };

/** Audits the index against a site, a snapshot file or the node's own UTXO set. */
export async function verifyIndex(settings: AuditSettings, context: JobContext): Promise<AuditSummary> {
  const { storage, nodeWaitMs, verify } = settings;
  const { snapshot, siteUrl, txoutsetHash } = verify;
  using connection = siteUrl === undefined
    ? await connectNode(settings.node, context, { waitMs: nodeWaitMs })
    : undefined;
  const location = connection === undefined
    ? await findStorageLocation(storage)
    : storageLocationFor(storage, connection.network);
  const { network, networkFolder: folder, target } = location;
  await using store = openStore(target, network.id);
  await using reader = openStoreReader(target, network.id);
  const job = { ...context, network, folder, clock: systemClock, store: await store.index() };
  const pick = (sample: number): Promise<string[]> =>
    addressesToCheck(job, { named: verify.addresses, sample: verify.sample ?? sample, tables: reader.tables });
  if (connection === undefined) {
    return await runAudit(job, "site", async () => auditBySite(job, await pick(DEFAULT_SAMPLE.site), siteUrl!));
  }

  const { node } = connection;
  const source = await chooseSource(node, { wanted: settings.source, network }, silentReporter);
  const withNode = {
    ...job,
    node,
    source,
    privileged: privilegedCalls(node, verify.bitcoinCli),
  };
  if (snapshot === undefined) {
    return await runAudit(job, "node", async () => auditByScan(withNode, await pick(DEFAULT_SAMPLE.node)));
  }
  const work = withBucketFolder(settings.limits, folder, "audit");
  return await runAudit(job, "snapshot", () => auditBySnapshot(withNode, { path: snapshot, hash: txoutsetHash, work }));
}
