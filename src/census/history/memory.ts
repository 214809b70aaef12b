import type { Endpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { SqliteFile } from "../../state/sqlite_file.ts";
import type { HistoryRow } from "../../tables/census.ts";
import type { History } from "./history.ts";
import { WINDOWS_MS } from "./uptime.ts";

const ADDRESS_LIFE_MS = WINDOWS_MS["7d"];

/** The figures that a recheck inherits from the last full census. */
export interface CensusBasis {
  readonly settingsId: string;
  readonly finishedAtMs: number;
  /** By network. */
  readonly candidates: Readonly<Record<string, number>>;
  readonly incomplete: readonly string[];
  readonly unroutableNetworks?: readonly Endpoint["network"][];
}

/** An address that was not reached in the last run that knew of it. */
export interface AddressRecord {
  readonly run_ms: number;
  readonly tested: number;
  readonly reason: string | null;
}

function rowIn({ record }: { record: string }): HistoryRow {
  const row = JSON.parse(record);
  return Object.assign(row, { services: BigInt(row.services) });
}

/** What the crawl's state remembers of earlier runs. Call the methods that write within a transaction. */
export class CrawlMemory {
  readonly #file: SqliteFile;

  constructor(file: SqliteFile) {
    this.#file = file;
  }

  finishTimes(): number[] {
    return this.#file.all<{ finished_ms: number }>("SELECT finished_ms FROM rounds").map((row) => row.finished_ms);
  }

  nodes(): HistoryRow[] {
    return this.#file.all<{ record: string }>("SELECT record FROM nodes").map(rowIn);
  }

  node({ host, port }: Endpoint): HistoryRow | undefined {
    const found = this.#file.get<{ record: string }>(
      "SELECT record FROM nodes WHERE host = ? AND port = ?",
      host,
      port,
    );
    return found && rowIn(found);
  }

  address({ host, port }: Endpoint): AddressRecord | undefined {
    return this.#file.get("SELECT run_ms, tested, reason FROM addresses WHERE host = ? AND port = ?", host, port);
  }

  lastCensus(): CensusBasis | undefined {
    const row = this.#file.get<{ record: string }>("SELECT record FROM last_census");
    return row && JSON.parse(row.record);
  }

  saveCensus(basis: CensusBasis): void {
    this.#file.run("REPLACE INTO last_census VALUES (1, ?)", JSON.stringify(basis));
  }

  history(): History {
    return { finishTimesMs: this.finishTimes(), nodes: this.nodes() };
  }

  saveHistory({ finishTimesMs, nodes }: History): void {
    this.#file.exec("DELETE FROM rounds; DELETE FROM nodes");
    this.#file.run("INSERT INTO rounds (finished_ms) SELECT value FROM json_each(?)", JSON.stringify(finishTimesMs));
    for (const row of nodes) {
      const record = JSON.stringify({ ...row, services: String(row.services) });
      this.#file.run("INSERT INTO nodes VALUES (?, ?, ?)", row.host, row.port, record);
    }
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
      finishedAtMs - ADDRESS_LIFE_MS,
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
