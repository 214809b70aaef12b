import { withTimeout } from "../../base/abort.ts";
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import { Findings } from "./findings.ts";
import { type AuditJob, type AuditResult, readIndex } from "./job.ts";

/** The timeout is long, because a site may sum a busy address on demand. */
const TIMEOUT_MS = 600_000;

interface SiteReply {
  readonly confirmedSat?: unknown;
  readonly txCount?: unknown;
  readonly totalReceivedSat?: unknown;
  readonly totalSentSat?: unknown;
  readonly firstSeen?: { readonly height?: unknown } | null;
  readonly lastActivity?: { readonly height?: unknown } | null;
}

/** Whole numbers come back as `bigint`, read from their digits: a lifetime total can pass 2^53. */
async function askSite(site: string, address: string, signal: AbortSignal): Promise<SiteReply> {
  try {
    return await withTimeout(TIMEOUT_MS, signal, async (timeoutSignal) => {
      const response = await fetch(`${site.replace(/\/+$/, "")}/v1/address/${encodeURIComponent(address)}`, {
        signal: timeoutSignal,
      });
      const text = await response.text();
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      const reply = JSON.parse(text, (_key, value, context?: { source?: string }) => {
        const digits = typeof value === "string" ? value : context?.source ?? "";
        return /^-?\d+$/.test(digits) ? BigInt(digits) : value;
      });
      if (typeof reply?.confirmedSat !== "bigint") throw new Error("its reply has no confirmedSat");
      return reply;
    });
  } catch (cause) {
    throw new BitcensusError(`Cannot check ${printable(address)} against the site: ${printable(messageOf(cause))}`, {
      cause,
    });
  }
}

/** Checks some addresses against a site's `/v1/address/ADDR`. */
export async function auditBySite(job: AuditJob, addresses: readonly string[], site: string): Promise<AuditResult> {
  const { tip, rows } = await readIndex(job, async (view) => ({ tip: view.tip, rows: await view.rows(addresses) }));
  const findings = new Findings();
  for (const [done, address] of addresses.entries()) {
    job.reporter.progress({ phase: "verify", done, total: addresses.length, unit: "addresses" });
    const reply = await askSite(site, address, job.signal);
    if (Number(reply.lastActivity?.height) > tip.height) {
      findings.skipped++;
      continue;
    }
    const row = rows.get(address);
    const received = row?.received_sat ?? 0n;
    const sent = row?.sent_sat ?? 0n;
    const fields: [string, bigint | number | null, unknown][] = [
      ["balance_sat", received - sent, reply.confirmedSat],
      ["received_sat", received, reply.totalReceivedSat],
      ["sent_sat", sent, reply.totalSentSat],
      ["tx_count", row?.tx_count ?? 0, reply.txCount],
      ["first_height", row?.first_height ?? null, reply.firstSeen?.height],
      ["last_height", row?.last_height ?? null, tip.heightsExact ? reply.lastActivity?.height : undefined],
    ];
    findings.addCompared(address);
    // A site leaves out what it cannot afford to sum.
    for (const [field, index, expected] of fields) {
      if (typeof expected !== "bigint" || (index !== null && BigInt(index) === expected)) continue;
      findings.add({ address, field, index: row === undefined ? null : index, expected });
    }
  }
  return { tip, findings };
}
