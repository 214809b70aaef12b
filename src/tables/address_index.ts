import { declareTable, type RowOf, type Table } from "../store/declaration.ts";

export const ADDRESS_STATS = declareTable({
  name: "address_stats",
  about: "Each address's lifetime totals, through the block in `address_index_meta`.",
  publication: "by block",
  key: ["address"],
  sqliteOptions: "WITHOUT ROWID",
  columns: {
    address: { type: "text", bytewise: true },
    received_sat: { type: "bigint" },
    sent_sat: { type: "bigint" },
    tx_count: { type: "int", about: "a transaction counts once, however often it touches the address" },
    first_height: { type: "int", nullable: true },
    last_height: { type: "int", nullable: true },
    last_spend_height: { type: "int", nullable: true, about: "of the last spend of more than zero" },
    updated_at: { type: "time", nullable: true, writeTime: true, clickhouse: "DateTime64(3, 'UTC')" },
  },
});

/** The first is the one that lookups and audits read. */
export const INDEX_TABLES: readonly Table[] = [ADDRESS_STATS];

export type AddressRow = Omit<RowOf<typeof ADDRESS_STATS>, "updated_at">;
