import { ADDRESS_TOTALS } from "../figures/addresses/totals.ts";
import { ADDED_ADDRESS_COLUMNS } from "../figures/catalog.ts";
import { declareTable } from "../store/declaration.ts";

export const ADDRESS_STATS = declareTable({
  name: "address_stats",
  about: "Each address's lifetime totals, through the block in `address_index_meta`.",
  publication: "by block",
  key: ["address"],
  sqliteOptions: "WITHOUT ROWID",
  columns: {
    address: { type: "text", bytewise: true },
    ...ADDRESS_TOTALS,
    updated_at: { type: "time", nullable: true, writeTime: true, clickhouse: "DateTime64(3, 'UTC')" },
    ...ADDED_ADDRESS_COLUMNS,
  },
});
