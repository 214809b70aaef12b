import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { FIRST_IN_TRANSACTION, NONZERO, RECEIVED, SENT } from "../../tally/record.ts";
import type { Projection, ProjectionSet } from "./projection.ts";

export const TOTALS: Projection = {
  table: ADDRESS_STATS,
  aggregates: {
    received_sat: { fold: "sum", when: RECEIVED },
    sent_sat: { fold: "sum", when: SENT },
    tx_count: { fold: "count", when: FIRST_IN_TRANSACTION },
    first_height: { fold: "min", when: FIRST_IN_TRANSACTION },
    last_height: { fold: "max", when: FIRST_IN_TRANSACTION },
    last_spend_height: { fold: "max", when: SENT | NONZERO },
  },
};

/** What the index keeps: one for each of `INDEX_TABLES`, with the totals first. */
export const PROJECTIONS: readonly Projection[] = [TOTALS];

/** Where some of the totals are in a record. */
export interface TotalsOffsets {
  readonly received: number;
  readonly sent: number;
  readonly txCount: number;
  readonly firstHeight: number;
  readonly lastHeight: number;
}

export function totalsOffsetsIn({ tables, layout }: ProjectionSet): TotalsOffsets {
  const offsetOf = (column: string): number =>
    layout.offsets[tables[0]!.columns.find(({ name }) => name === column)!.index]!;
  return {
    received: offsetOf("received_sat"),
    sent: offsetOf("sent_sat"),
    txCount: offsetOf("tx_count"),
    firstHeight: offsetOf("first_height"),
    lastHeight: offsetOf("last_height"),
  };
}
