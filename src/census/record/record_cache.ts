/** A copy of the nodes' recent records in the crawl's state. The store has the record, so losing this loses nothing. */
import type { NodeRecord } from "../../queries/record/timeline.ts";
import type { SqliteFile } from "../../state/sqlite_file.ts";

export interface RecordUpdate {
  readonly runId: string;
  /** By address. */
  readonly records: ReadonlyMap<string, NodeRecord>;
  /** The addresses whose record has changed or gone. Undefined if any may have. */
  readonly changed: ReadonlySet<string> | undefined;
}

const bytesOf = (times: readonly number[]): Uint8Array => new Uint8Array(Float64Array.from(times).buffer);

function timesIn({ buffer, byteOffset, byteLength }: Uint8Array): number[] {
  const stored = new Float64Array(buffer, byteOffset, byteLength / Float64Array.BYTES_PER_ELEMENT);
  const times: number[] = [];
  // There are a million of these, and `Array.from` takes several times as long.
  for (let index = 0; index < stored.length; index++) times.push(stored[index]!);
  return times;
}

export class RecordCache {
  readonly #file: SqliteFile;

  constructor(file: SqliteFile) {
    this.#file = file;
  }

  /** The run that the copy is as of, if there is one. */
  runId(): string | undefined {
    return this.#file.get<{ run_id: string }>("SELECT run_id FROM copied_run")?.run_id;
  }

  read(): Map<string, NodeRecord> {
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
