import { seconds } from "../../base/text.ts";
import type { StoreTarget } from "../../store/target.ts";

type Engine = StoreTarget["engine"];

/** The constants in this file were measured with `bench mainnet`, so that an estimate need not write to any store. */
export const ADDRESSES_PER_TRANSACTION = 1.1;
const BUCKET_BYTES_PER_TRANSACTION = 96;

/**
 * `bytes` is an address's size in the store. `cpuFactor` is the CPU time to load it there, the server's included, as a
 * multiple of the time to fold it.
 */
const STORE_COSTS: Readonly<Record<Engine, { readonly bytes: number; readonly cpuFactor: number }>> = {
  sqlite: { bytes: 100, cpuFactor: 1.2 },
  postgres: { bytes: 181, cpuFactor: 3.1 },
  clickhouse: { bytes: 59, cpuFactor: 3.1 },
};

/** History multiplies a build's costs by these factors, as measured in SQLite. */
const HISTORY_FACTORS = { time: 1.55, buckets: 1.2, store: 1.45 };

export function bucketBytesFor(transactions: number, history: boolean | undefined): number {
  return Math.round(transactions * BUCKET_BYTES_PER_TRANSACTION * (history ? HISTORY_FACTORS.buckets : 1));
}

export function storeBytesFor(transactions: number, engine: Engine, history: boolean | undefined): number {
  const bytes = Math.round(transactions * ADDRESSES_PER_TRANSACTION) * STORE_COSTS[engine].bytes;
  return Math.round(bytes * (history ? HISTORY_FACTORS.store : 1));
}

/** What a full build would take at the rates of a sample. */
export interface BuildEstimate {
  readonly transactions: number;
  readonly addresses: number;
  readonly scan_s: number;
  readonly work_disk_bytes: number;
  readonly work_disk_bytes_with_history: number;
  /** The times include the scan. */
  readonly stores: Readonly<
    Record<
      Engine,
      Readonly<Record<"build_s" | "build_s_with_history" | "disk_bytes" | "disk_bytes_with_history", number>>
    >
  >;
}

export function estimateBuild(
  transactions: number,
  { scanMsPerTransaction, foldMsPerAddress, foldThreads }: {
    scanMsPerTransaction: number;
    foldMsPerAddress: number;
    foldThreads: number;
  },
): BuildEstimate {
  const addresses = Math.round(transactions * ADDRESSES_PER_TRANSACTION);
  const scanMs = transactions * scanMsPerTransaction;
  const costIn = (engine: Engine): BuildEstimate["stores"][Engine] => {
    const buildMs = scanMs + addresses * foldMsPerAddress * STORE_COSTS[engine].cpuFactor / foldThreads;
    return {
      build_s: seconds(buildMs),
      build_s_with_history: seconds(buildMs * HISTORY_FACTORS.time),
      disk_bytes: storeBytesFor(transactions, engine, false),
      disk_bytes_with_history: storeBytesFor(transactions, engine, true),
    };
  };
  return {
    transactions,
    addresses,
    scan_s: seconds(scanMs),
    work_disk_bytes: bucketBytesFor(transactions, false),
    work_disk_bytes_with_history: bucketBytesFor(transactions, true),
    stores: { sqlite: costIn("sqlite"), postgres: costIn("postgres"), clickhouse: costIn("clickhouse") },
  };
}
