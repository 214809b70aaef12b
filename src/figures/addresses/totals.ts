/** Declares the columns that every index has for an address. */
import type { Column } from "../../store/declaration.ts";
import { type Aggregate, FIRST_IN_TRANSACTION, NONZERO, RECEIVED, SENT } from "../../tally/record.ts";

/** A column of `address_stats`. A `sum` needs the type `bigint`, and the other folds `int`. */
export type AddressColumn = Column & Aggregate;

export const ADDRESS_TOTALS = {
  received_sat: { type: "bigint", fold: "sum", when: RECEIVED },
  sent_sat: { type: "bigint", fold: "sum", when: SENT },
  tx_count: {
    type: "int",
    about: "a transaction counts once, however often it touches the address",
    fold: "count",
    when: FIRST_IN_TRANSACTION,
  },
  first_height: { type: "int", nullable: true, fold: "min", when: FIRST_IN_TRANSACTION },
  last_height: { type: "int", nullable: true, fold: "max", when: FIRST_IN_TRANSACTION },
  last_spend_height: {
    type: "int",
    nullable: true,
    about: "of the last spend of more than zero",
    fold: "max",
    when: SENT | NONZERO,
  },
} as const satisfies Record<string, AddressColumn>;

/** A row of `address_stats`. It also holds any added columns that the index was built with. */
export type AddressRow = {
  readonly address: string;
  readonly received_sat: bigint;
  readonly sent_sat: bigint;
  readonly tx_count: number;
  readonly first_height: number | null;
  readonly last_height: number | null;
  readonly last_spend_height: number | null;
};
