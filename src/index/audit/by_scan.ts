import { BitcensusError } from "../../base/errors.ts";
import { parseAddress } from "../../bitcoin/address.ts";
import { satoshisOf } from "../../bitcoin/block_json.ts";
import { deltasOf } from "../sums/block_deltas.ts";
import { auditDays } from "./by_days.ts";
import { Findings } from "./findings.ts";
import { type AuditResult, type NodeAuditJob, readIndex } from "./job.ts";
import { replay, stepsBetween } from "./reconcile.ts";

interface ScanReply {
  readonly success: boolean;
  readonly height: number;
  readonly bestblock: string;
  readonly unspents: readonly { readonly scriptPubKey: string; readonly amount: number }[];
}

/** Checks the balances of some addresses against one `scantxoutset`. */
export async function auditByScan(job: NodeAuditJob, addresses: readonly string[]): Promise<AuditResult> {
  const byScript = new Map(addresses.map((address) => [parseAddress(address, job.network).script.toHex(), address]));
  const balances = new Map(addresses.map((address) => [address, 0n]));
  const add = (address: string | undefined, amount: bigint): void => {
    if (balances.has(address!)) balances.set(address!, balances.get(address!)! + amount);
  };
  job.reporter.note(`The node is scanning its coins for ${addresses.length} addresses, which takes minutes on mainnet`);
  const scan = await job.privileged<ScanReply>(
    "scantxoutset",
    "start",
    [...byScript.keys()].map((hex) => `raw(${hex})`),
  );
  if (!scan.success) throw new BitcensusError("The node's scan was cut short. Run the same command");
  for (const { scriptPubKey, amount } of scan.unspents) add(byScript.get(scriptPubKey), BigInt(satoshisOf(amount)));

  const { tip, rows } = await readIndex(job, async (view) => ({ tip: view.tip, rows: await view.rows(addresses) }));
  const reference = { height: scan.height, hash: scan.bestblock };
  const steps = await stepsBetween(job, reference, tip);
  await replay(job, steps, (block, reversed) => {
    for (const { address, received, sent } of deltasOf(block, job.network)) {
      add(address, reversed ? sent - received : received - sent);
    }
  });
  const findings = new Findings();
  for (const [address, expected] of balances) {
    const row = rows.get(address);
    const index = row === undefined ? null : row.received_sat - row.sent_sat;
    findings.addCompared(address);
    if ((index ?? 0n) !== expected) findings.add({ address, field: "balance_sat", index, expected });
  }
  await auditDays(job, findings);
  return { tip, findings, reference, blocksReconciled: steps.length };
}
