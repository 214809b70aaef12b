/** A copy of the nodes' recent records in the crawl's state. The store has the record, so losing this loses nothing. */
import type { NodeRecord } from "../../queries/record/timeline.ts";
import type { SqliteFile } from "../../state/sqlite_file.ts";

export interface RecordUpdate {
  readonly runId: string;
  /** By address. */
  readonly records: ReadonlyMap<string, NodeRecord>;
  /** The addresses whose record has changed or gone. Undefined if all were read from the store. */
  readonly changed: ReadonlySet<string> | undefined;
}

const bytesOf = (times: readonly number[]): Uint8Array => new Uint8Array(Float64Array.from(times).buffer);

function timesIn({ buffer, byteOffset, byteLength }: Uint8Array): number[] {
  return Array.from(new Float64Array(buffer, byteOffset, byteLength / Float64Array.BYTES_PER_ELEMENT));
}

export class RecordCache {
  readonly #file: SqliteFile;

  constructor(file: SqliteFile) {
    this.#file = file;
  }

  /** Undefined unless the copy is as of that run. */
  read(runId: string): Map<string, NodeRecord> | undefined {
    if (this.#file.get<{ run_id: string }>("SELECT run_id FROM copied_run")?.run_id !== runId) return undefined;
    const rows = this.#file.all<{ address: string; spans: Uint8Array; untested: Uint8Array }>(
      "SELECT address, spans, untested FROM copied_records",
    );
    return new Map(
      rows.map(({ address, spans, untested }) => [address, { spans: timesIn(spans), untested: timesIn(untested) }]),
    );
  }

  save({ runId, records, changed }: RecordUpdate): void {
    this.#file.transaction(() => {
      if (changed === undefined) this.#file.exec("DELETE FROM copied_records");
      for (const address of changed ?? records.keys()) {
        const record = records.get(address);
        if (record === undefined) this.#file.run("DELETE FROM copied_records WHERE address = ?", address);
        else {
          const { spans, untested } = record;
          this.#file.run("REPLACE INTO copied_records VALUES (?, ?, ?)", address, bytesOf(spans), bytesOf(untested));
        }
      }
      this.#file.run("REPLACE INTO copied_run VALUES (1, ?)", runId);
    });
  }
}
