/** Caches the nodes' recent records in the crawl's state. The store has them too, so losing the cache loses nothing. */
import type { NodeRecord } from "../../queries/record/timeline.ts";
import type { SqliteFile } from "../../state/sqlite_file.ts";

export interface RecordUpdate {
  readonly runId: string;
  /** The map is keyed by address. */
  readonly records: ReadonlyMap<string, NodeRecord>;
  /** The records of these addresses have changed or been dropped. Undefined means that any record may have changed. */
  readonly changed: ReadonlySet<string> | undefined;
}

const encodeTimes = (times: readonly number[]): Uint8Array => new Uint8Array(Float64Array.from(times).buffer);

function decodeTimes({ buffer, byteOffset, byteLength }: Uint8Array): number[] {
  const stored = new Float64Array(buffer, byteOffset, byteLength / Float64Array.BYTES_PER_ELEMENT);
  const times: number[] = [];
  // This runs a million times, and `Array.from` takes several times as long.
  for (let index = 0; index < stored.length; index++) times.push(stored[index]!);
  return times;
}

export class RecordCache {
  readonly #file: SqliteFile;

  constructor(file: SqliteFile) {
    this.#file = file;
  }

  /** Returns the id of the last run that the cache includes, or undefined if the cache is empty. */
  runId(): string | undefined {
    return this.#file.get<{ run_id: string }>("SELECT run_id FROM copied_run")?.run_id;
  }

  read(): Map<string, NodeRecord> {
    const rows = this.#file.all<{ address: string; spans: Uint8Array; untested: Uint8Array }>(
      "SELECT address, spans, untested FROM copied_records",
    );
    return new Map(
      rows.map((
        { address, spans, untested },
      ) => [address, { spans: decodeTimes(spans), untested: decodeTimes(untested) }]),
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
          this.#file.run(
            "REPLACE INTO copied_records VALUES (?, ?, ?)",
            address,
            encodeTimes(spans),
            encodeTimes(untested),
          );
        }
      }
      this.#file.run("REPLACE INTO copied_run VALUES (1, ?)", runId);
    });
  }
}
