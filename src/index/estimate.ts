import { seconds } from "../base/text.ts";
import type { StoreTarget } from "../store/target.ts";

type Engine = StoreTarget["engine"];

/** Mainnet has about 1.1 addresses for each transaction, and each takes about 100 bytes in buckets. */
export const ADDRESSES_PER_TRANSACTION = 1.1;
export const DISK_BYTES_PER_TRANSACTION = 110;

/**
 * An address's bytes in each store, and the time to load and publish it as a multiple of the time to fold it on one
 * thread. Both are from `bench scale`, so that an estimate writes to no store.
 */
const STORE_COSTS: Readonly<Record<Engine, { readonly bytes: number; readonly folds: number }>> = {
  sqlite: { bytes: 118, folds: 3.2 },
  postgres: { bytes: 220, folds: 3.6 },
  clickhouse: { bytes: 70, folds: 9 },
};

/** What a full build would take at the rates of a sample. */
export interface BuildEstimate {
  readonly transactions: number;
  readonly addresses: number;
  readonly scan_s: number;
  readonly work_disk_bytes: number;
  /** `build_s` includes the scan. */
  readonly stores: Readonly<Record<Engine, { readonly build_s: number; readonly disk_bytes: number }>>;
}

export function estimateBuild(
  transactions: number,
  { scanMsPerTransaction, foldMsPerAddress }: { scanMsPerTransaction: number; foldMsPerAddress: number },
): BuildEstimate {
  const addresses = Math.round(transactions * ADDRESSES_PER_TRANSACTION);
  const scanMs = transactions * scanMsPerTransaction;
  const costIn = (engine: Engine): BuildEstimate["stores"][Engine] => ({
    build_s: seconds(scanMs + addresses * foldMsPerAddress * STORE_COSTS[engine].folds),
    disk_bytes: addresses * STORE_COSTS[engine].bytes,
  });
  return {
    transactions,
    addresses,
    scan_s: seconds(scanMs),
    work_disk_bytes: transactions * DISK_BYTES_PER_TRANSACTION,
    stores: { sqlite: costIn("sqlite"), postgres: costIn("postgres"), clickhouse: costIn("clickhouse") },
  };
}
