/** Unpacks every address's changes into plain rows, for an export. */
import { ADDRESS_CHANGES, changesLostError, type ChangesRow } from "../../figures/addresses/changes.ts";
import { declareTable, type Row } from "../../store/declaration.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { allChanges } from "../addresses/changes.ts";
import type { IndexView } from "../index/reader.ts";

const ROWS_PER_PAGE = 10_000;

export const PLAIN_CHANGES = declareTable({
  name: ADDRESS_CHANGES.name,
  about: "What each block did to each address. The store keeps this packed, and only an export has it as rows.",
  publication: "by block",
  key: ["address", "height"],
  columns: {
    address: { type: "text" },
    height: { type: "int" },
    received_sat: { type: "bigint" },
    sent_sat: { type: "bigint" },
    tx_count: { type: "int" },
    balance_sat: { type: "bigint", about: "after the block" },
  },
});

/** Hands out the stored rows of one address after another. */
class PackedRows {
  readonly #pages: AsyncIterator<ChangesRow[]>;
  #page: readonly ChangesRow[] | undefined = [];
  #next = 0;

  constructor(pages: AsyncIterator<ChangesRow[]>) {
    this.#pages = pages;
  }

  /** Reads on until a row is at hand. Returns false if there are no more. */
  async hasMore(): Promise<boolean> {
    while (this.#next === this.#page?.length) {
      this.#page = (await this.#pages.next()).value;
      this.#next = 0;
    }
    return this.#page !== undefined;
  }

  /** The addresses must be asked for in bytewise order. */
  async of(address: string): Promise<ChangesRow[]> {
    const rows: ChangesRow[] = [];
    while (await this.hasMore() && this.#page![this.#next]!.address === address) rows.push(this.#page![this.#next++]!);
    return rows;
  }
}

/** Yields the rows by address, and then by height. Throws if any address's changes do not add up to its totals. */
export async function* plainChanges({ tables, record }: IndexView): AsyncGenerator<Row[]> {
  await using resources = new AsyncDisposableStack();
  const pages = tables.pages(ADDRESS_CHANGES)[Symbol.asyncIterator]();
  resources.defer(async () => void await pages.return?.());
  const packed = new PackedRows(pages);
  // Both reads begin before the first row is given, so that in ClickHouse they are of one block, or fail in time.
  await packed.hasMore();
  let rows: Row[] = [];
  for await (const page of tables.pages(ADDRESS_STATS, { bytewise: true })) {
    for (const totals of page) {
      const { address } = totals;
      const changes = allChanges(record, totals, await packed.of(address)).toArray().sort((a, b) =>
        a.height - b.height
      );
      let balance_sat = 0n;
      for (const { height, received, sent, txCount } of changes) {
        balance_sat += received - sent;
        rows.push({ address, height, received_sat: received, sent_sat: sent, tx_count: txCount, balance_sat });
        if (rows.length < ROWS_PER_PAGE) continue;
        yield rows;
        rows = [];
      }
    }
  }
  if (await packed.hasMore()) throw changesLostError();
  yield rows;
}
