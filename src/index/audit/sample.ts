import { parseAddress } from "../../bitcoin/address.ts";
import { KEY_WORDS_MAX, PUBKEY_HASH, SCRIPT_HASH, WITNESS } from "../../bitcoin/address_key.ts";
import { AddressEncoder } from "../../bitcoin/address_encoder.ts";
import type { Network } from "../../bitcoin/networks.ts";
import type { TableReader } from "../../queries/store_reader.ts";
import { RICH_LIST } from "../../tables/rich.ts";
import { type AuditJob, readIndex } from "./job.ts";

const RICHEST_COUNT = 20;
const ROWS_PER_START_KEY = 2;
const KINDS = [[PUBKEY_HASH, 20], [SCRIPT_HASH, 20], [WITNESS, 20], [WITNESS + 1, 32]] as const;

/**
 * Returns random addresses of each common kind. The rows that follow them are a fair sample, and are found by key
 * alone.
 */
function randomAddresses(network: Network, count: number): string[] {
  const encoder = new AddressEncoder(network);
  return Array.from({ length: count }, (_, index) => {
    const [kind, length] = KINDS[index % KINDS.length]!;
    const key = crypto.getRandomValues(new Int32Array(KEY_WORDS_MAX)).fill(kind | length << 8, 0, 1);
    return encoder.textOf(key, 0);
  });
}

/** Returns the addresses that were asked for, the top of the rich list, and a sample of the index. */
export async function addressesToCheck(
  job: AuditJob,
  { named, sample, tables }: { named: readonly string[]; sample: number; tables: TableReader },
): Promise<string[]> {
  const given = named.map((text) => parseAddress(text, job.network).text);
  const richest = await tables.read(
    [RICH_LIST],
    (view) => view.select(RICH_LIST, { limit: RICHEST_COUNT }),
  );
  const startKeys = sample === 0 ? [] : ["", ...randomAddresses(job.network, Math.ceil(sample / ROWS_PER_START_KEY))];
  const sampled = await readIndex(job, (view) => view.rowsFrom(startKeys, ROWS_PER_START_KEY));
  return [...new Set([...given, ...[...richest, ...sampled.slice(0, sample)].map(({ address }) => address)])];
}
