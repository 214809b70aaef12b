/**
 * Without history, nothing in the store says when an address was last active before some stale blocks. This reads the node's
 * blocks backwards until it has seen each such address. It resumes, as long as the index stays at its block.
 */
import { BitcensusError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";
import { KEY_WORDS_MAX } from "../../bitcoin/address_key.ts";
import type { AddressRecord, RecordColumn } from "../../figures/addresses/record.ts";
import { ADDRESS_TOTALS, type AddressRow } from "../../figures/addresses/totals.ts";
import type { BlockId } from "../../node/chain_node.ts";
import type { Value } from "../../store/declaration.ts";
import { BlockAggregator } from "../../tally/block_aggregator.ts";
import { NO_HEIGHT, NONZERO } from "../../tally/record.ts";
import { AddressTable } from "../../tally/table.ts";
import { SAVE_MS } from "./backfill.ts";
import type { Followed, RunBatch } from "./run.ts";

const ONLY_KEY = Int32Array.of(0);

type OpenRow = Record<string, Value>;

/** One column of one address that is still to be found. */
interface Wanted {
  readonly id: string;
  readonly row: OpenRow;
  readonly column: RecordColumn;
  readonly key: Int32Array;
}

interface SavedSearch {
  readonly of: string;
  readonly next: BlockId;
  readonly found: Readonly<Record<string, number | null>>;
}

export function holdsLess(address: string, height: number): never {
  throw new BitcensusError(
    `Cannot undo the blocks after ${height}: the index holds less for ${address} than they gave it. Run index --full`,
  );
}

export class LastHeightSearch {
  readonly #record: AddressRecord;
  readonly #below: BlockId;
  #wanted: Wanted[] = [];

  /** `below` is the last block that stays. */
  constructor(record: AddressRecord, below: BlockId) {
    this.#record = record;
    this.#below = below;
  }

  /** The stored rows without the batch's records. Their last heights are right once `run` has ended. */
  subtract({ entries }: AddressTable, { records, stored }: RunBatch<AddressRow>): AddressRow[] {
    const { columns } = this.#record;
    const { height } = this.#below;
    return stored.map((before, place) => {
      const added: OpenRow = this.#record.rowAt(before.address, records.words, place * records.width);
      const row: OpenRow = { ...before };
      for (const { name, fold } of columns) {
        if (fold !== "sum" && fold !== "count") continue;
        // Both are bigints, or both numbers.
        row[name] = (row[name] as number) - (added[name] as number);
        if (row[name] < 0) holdsLess(before.address, height);
      }
      for (const column of columns) {
        const { name, fold } = column;
        if (fold !== "min" && fold !== "max" || row[name] === null || row[name] as number <= height) continue;
        row[name] = null;
        if (fold === "min" || this.#hasNoneLeft(row, column)) continue;
        if (name === "last_height" && row.tx_count === 1 && row.first_height !== null) row[name] = row.first_height!;
        else {
          const key = entries.slice(records.entryStarts[place], records.entryStarts[place]! + KEY_WORDS_MAX);
          this.#wanted.push({ id: `${before.address} ${name}`, row, column, key });
        }
      }
      return row as AddressRow;
    });
  }

  async run({ job, source, tip }: Followed): Promise<void> {
    if (this.#wanted.length === 0) return;
    const { state, clock, reporter } = job;
    const of = `${tip.buildId} ${tip.hash} ${this.#below.hash}`;
    const last = state.sums<SavedSearch>("search", 0);
    const saved = last?.of === of ? last : { next: this.#below, found: {} };
    const found: Record<string, number | null> = { ...saved.found };
    this.#settle(found);
    const lowest = this.#wanted.reduce((least, { row }) => Math.min(least, row.first_height as number ?? 0), Infinity);
    reporter.note(`Reading earlier blocks from the node, for ${grouped(this.#wanted.length)} last heights`);
    const table = new AddressTable(this.#record.layout, 2 * this.#wanted.length);
    const aggregator = new BlockAggregator(table, () => {});
    let next = saved.next;
    let savedMs = clock.monotonicMs();
    const save = (): void => state.saveSums("search", 0, { of, next, found } satisfies SavedSearch);
    try {
      while (this.#wanted.length > 0) {
        // Looking them all up costs as much as a block that has as many addresses, so small blocks are gathered first.
        let reached = next;
        table.clear();
        while (table.size < this.#wanted.length && reached.height >= lowest) {
          reached = await source.readForReorg(reached, "many", (block) => {
            aggregator.add(block, block.height);
            return { height: block.height - 1, hash: block.parent };
          });
        }
        for (const { id, row, column, key } of this.#wanted) {
          const height = table.entries[table.recordsOf(key, ONLY_KEY, 1)[0]! + column.offset]!;
          if (height !== NO_HEIGHT) found[id] = height;
          else if (reached.height < (row.first_height as number ?? 0)) {
            found[id] = column.name in ADDRESS_TOTALS ? notFound(row.address as string) : null;
          }
        }
        next = reached;
        this.#settle(found);
        reporter.progress({
          phase: "reorg",
          done: this.#below.height - next.height,
          total: this.#below.height - lowest + 1,
          unit: "blocks",
        });
        if (clock.monotonicMs() - savedMs < SAVE_MS) continue;
        save();
        savedMs = clock.monotonicMs();
      }
    } finally {
      save();
    }
  }

  /** Whether a total shows that no event is left of the kind that sets this height. */
  #hasNoneLeft(row: OpenRow, { when }: RecordColumn): boolean {
    return row.tx_count === 0 || this.#record.columns.some((total) => {
      if (total.fold !== "sum" && total.fold !== "count") return false;
      const covers = total.fold === "sum" ? total.when | NONZERO : total.when;
      return !row[total.name] && (when & covers) === covers;
    });
  }

  #settle(found: SavedSearch["found"]): void {
    for (const { id, row, column } of this.#wanted) if (id in found) row[column.name] = found[id]!;
    this.#wanted = this.#wanted.filter(({ id }) => !(id in found));
  }
}

function notFound(address: string): never {
  throw new BitcensusError(`The index holds more for ${address} than the node's blocks give it. Run index --full`);
}
