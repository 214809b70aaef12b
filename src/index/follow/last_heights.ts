/**
 * Without history, nothing in the store says when an address was last active before some stale blocks. This search
 * reads the node's blocks backwards until it has seen each such address. It can resume while the index stays at its
 * block.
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
import { SAVE_INTERVAL_MS } from "./backfill.ts";
import type { FollowContext, RunBatch } from "./run.ts";

const SINGLE_KEY_STARTS = Int32Array.of(0);

type MutableRow = Record<string, Value>;

/** A height column of one address, whose value the search has yet to find. */
interface MissingHeight {
  readonly id: string;
  readonly row: MutableRow;
  readonly column: RecordColumn;
  readonly key: Int32Array;
}

interface SavedSearch {
  /** Identifies the search, so that the progress of another is not resumed. */
  readonly of: string;
  readonly next: BlockId;
  readonly found: Readonly<Record<string, number | null>>;
}

export function throwTotalsTooLow(address: string, height: number): never {
  throw new BitcensusError(
    `Cannot undo the blocks after ${height}: the index holds less for ${address} than they gave it. Run index --full`,
  );
}

export class LastHeightSearch {
  readonly #record: AddressRecord;
  readonly #lastKept: BlockId;
  #missing: MissingHeight[] = [];

  /** `lastKept` is the last block that stays. */
  constructor(record: AddressRecord, lastKept: BlockId) {
    this.#record = record;
    this.#lastKept = lastKept;
  }

  /** Returns the stored rows minus the batch's records. Their last heights are right only once `run` has ended. */
  subtract({ entries }: AddressTable, { records, stored }: RunBatch<AddressRow>): AddressRow[] {
    const { columns } = this.#record;
    const { height } = this.#lastKept;
    return stored.map((before, index) => {
      const added: MutableRow = this.#record.rowAt(before.address, records.words, index * records.width);
      const row: MutableRow = { ...before };
      for (const { name, fold } of columns) {
        if (fold !== "sum" && fold !== "count") continue;
        // The casts only satisfy the compiler: both values are bigints, or both are numbers.
        row[name] = (row[name] as number) - (added[name] as number);
        if (row[name] < 0) throwTotalsTooLow(before.address, height);
      }
      for (const column of columns) {
        const { name, fold } = column;
        if (fold !== "min" && fold !== "max" || row[name] === null || row[name] as number <= height) continue;
        row[name] = null;
        if (fold === "min" || this.#hasNoneLeft(row, column)) continue;
        if (name === "last_height" && row.tx_count === 1 && row.first_height !== null) row[name] = row.first_height!;
        else {
          const key = entries.slice(records.entryStarts[index], records.entryStarts[index]! + KEY_WORDS_MAX);
          this.#missing.push({ id: `${before.address} ${name}`, row, column, key });
        }
      }
      return row as AddressRow;
    });
  }

  async run({ job, source, tip }: FollowContext): Promise<void> {
    if (this.#missing.length === 0) return;
    const { state, clock, reporter } = job;
    const searchId = `${tip.buildId} ${tip.hash} ${this.#lastKept.hash}`;
    const last = state.sums<SavedSearch>("search", 0);
    const saved = last?.of === searchId ? last : { next: this.#lastKept, found: {} };
    const found: Record<string, number | null> = { ...saved.found };
    this.#fillIn(found);
    const lowestHeight = this.#missing.reduce(
      (least, { row }) => Math.min(least, row.first_height as number ?? 0),
      Infinity,
    );
    reporter.note(`Reading earlier blocks from the node, for ${grouped(this.#missing.length)} last heights`);
    const table = new AddressTable(this.#record.layout, 2 * this.#missing.length);
    const aggregator = new BlockAggregator(table, () => {});
    let next = saved.next;
    let savedMs = clock.monotonicMs();
    const save = (): void => state.saveSums("search", 0, { of: searchId, next, found } satisfies SavedSearch);
    try {
      while (this.#missing.length > 0) {
        // Looking up every missing height costs as much as a block with that many addresses, so small blocks are
        // gathered first.
        let reached = next;
        table.clear();
        while (table.size < this.#missing.length && reached.height >= lowestHeight) {
          reached = await source.readForReorg(reached, "many", (block) => {
            aggregator.add(block, block.height);
            return { height: block.height - 1, hash: block.parent };
          });
        }
        for (const { id, row, column, key } of this.#missing) {
          const [recordAt] = table.findOrAddRecords(key, SINGLE_KEY_STARTS, 1);
          const height = table.entries[recordAt! + column.offset]!;
          if (height !== NO_HEIGHT) found[id] = height;
          else if (reached.height < (row.first_height as number ?? 0)) {
            found[id] = column.name in ADDRESS_TOTALS ? throwTotalsTooHigh(row.address as string) : null;
          }
        }
        next = reached;
        this.#fillIn(found);
        reporter.progress({
          phase: "reorg",
          done: this.#lastKept.height - next.height,
          total: this.#lastKept.height - lowestHeight + 1,
          unit: "blocks",
        });
        if (clock.monotonicMs() - savedMs < SAVE_INTERVAL_MS) continue;
        save();
        savedMs = clock.monotonicMs();
      }
    } finally {
      save();
    }
  }

  /** Returns true if a total shows that no event is left of the kind that sets this height. */
  #hasNoneLeft(row: MutableRow, { when }: RecordColumn): boolean {
    return row.tx_count === 0 || this.#record.columns.some((total) => {
      if (total.fold !== "sum" && total.fold !== "count") return false;
      const covers = total.fold === "sum" ? total.when | NONZERO : total.when;
      return !row[total.name] && (when & covers) === covers;
    });
  }

  #fillIn(found: SavedSearch["found"]): void {
    for (const { id, row, column } of this.#missing) if (id in found) row[column.name] = found[id]!;
    this.#missing = this.#missing.filter(({ id }) => !(id in found));
  }
}

function throwTotalsTooHigh(address: string): never {
  throw new BitcensusError(`The index holds more for ${address} than the node's blocks give it. Run index --full`);
}
