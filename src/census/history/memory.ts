import { DAY_MS } from "../../base/days.ts";
import type { Endpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { SqliteFile } from "../../state/sqlite_file.ts";

const UNREACHED_KEPT_MS = 7 * DAY_MS;

/** A recheck inherits these figures from the last full census. */
export interface CensusBasis {
  readonly settingsId: string;
  readonly finishedAtMs: number;
  /** The counts are keyed by network. */
  readonly candidates: Readonly<Record<string, number>>;
  readonly incomplete: readonly string[];
  readonly unroutableNetworks?: readonly Endpoint["network"][];
}

/** Describes an address that was not reached in the last run that knew of it. */
export interface UnreachedPeer {
  readonly run_ms: number;
  readonly tested: number;
  readonly reason: string | null;
}

/** Remembers earlier runs in the crawl's state. The methods that write must be called within a transaction. */
export class CrawlMemory {
  readonly #file: SqliteFile;

  constructor(file: SqliteFile) {
    this.#file = file;
  }

  /** Tells whether the address answered the last published run. */
  wasReached({ host, port }: Endpoint): boolean {
    return this.#file.get("SELECT 1 FROM last_roster WHERE host = ? AND port = ?", host, port) !== undefined;
  }

  address({ host, port }: Endpoint): UnreachedPeer | undefined {
    return this.#file.get("SELECT run_ms, tested, reason FROM addresses WHERE host = ? AND port = ?", host, port);
  }

  lastCensus(): CensusBasis | undefined {
    const row = this.#file.get<{ record: string }>("SELECT record FROM last_census");
    return row && JSON.parse(row.record);
  }

  saveCensus(basis: CensusBasis): void {
    this.#file.run("REPLACE INTO last_census VALUES (1, ?)", JSON.stringify(basis));
  }

  /** Records the checkpoint's candidates that were not reached, and deletes the oldest addresses over the limit. */
  saveUnreached(finishedAtMs: number, addressesMax: number): void {
    this.#file.run(
      `REPLACE INTO addresses SELECT host, port, ?, outcome ->> 'kind' IS 'failed', outcome ->> 'reason'
       FROM candidates WHERE outcome ->> 'kind' IS NOT 'reachable' ORDER BY host, port`,
      finishedAtMs,
    );
    this.#file.run(
      "DELETE FROM addresses WHERE run_ms NOT BETWEEN ? AND ?",
      finishedAtMs - UNREACHED_KEPT_MS,
      finishedAtMs,
    );
    const { count } = this.#file.get<{ count: number }>("SELECT count(*) AS count FROM addresses")!;
    if (count <= addressesMax) return;
    this.#file.run(
      "DELETE FROM addresses WHERE (host, port) IN (SELECT host, port FROM addresses ORDER BY run_ms LIMIT ?)",
      count - addressesMax,
    );
  }
}
