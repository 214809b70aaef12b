/**
 * Defines how a daily figure, such as fees or supply, is declared. A figure's rules only add to sums, so they may see
 * blocks and addresses in any order. The build and the follower run the same rules, and a reorg with no undo data
 * subtracts what they give.
 */
import type { CoinChanges } from "../bitcoin/coin_changes.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { Column, Row, Table, Value } from "../store/declaration.ts";

/** Every table of figures has these options: it is small, and a build writes it whole as it publishes. */
export const DERIVED = { publication: "by block", derived: true } as const;
export const DAY_COLUMN = { day: { type: "date" } } as const;
/** A column with these options is null in an index that was built in an earlier store format. */
export const SINCE_FORMAT_3 = { nullable: true, since: 3 } as const;

/** What a rule is told about a block, which is never the genesis block. The object is valid only during the call. */
export interface BlockFacts {
  readonly network: Network;
  readonly height: number;
  readonly day: number;
  /** This is the header's target, in its compact form. */
  readonly bits: number;
  /** The size is in bytes, and includes the header and the witnesses. */
  readonly size: number;
  readonly coins: CoinChanges;
  /** Gives the day of each height, up to this block's. */
  readonly dayOfHeight: Uint16Array;
}

/**
 * What a rule is told about an address, before and after its transactions of one day (or of the part of a day that is
 * being added). The object is valid only during the call.
 */
export interface AddressFacts {
  /** This is an index into `SCRIPT_TYPES`. */
  readonly scriptType: number;
  /** True if no earlier block touches the address. */
  readonly isNew: boolean;
  /** True if no earlier block of this day touches the address. */
  readonly isNewToday: boolean;
  readonly balanceBefore: number;
  readonly balanceAfter: number;
  /** True if the address has ever spent more than zero. */
  readonly hasSpentBefore: boolean;
  readonly hasSpentAfter: boolean;
}

/** What a rule is told about a day, as far as its blocks are indexed. */
export interface DayFacts {
  /** These are the bits of the day's last block, or null if they were not kept. */
  readonly bits: number | null;
  /** This is the time from the median time of the block before the day to that of its last block. */
  readonly seconds: number;
  /** Gives another figure's values for the day, by column and part. */
  valuesOf<Name extends string>(figure: TableFigure<Name>): Readonly<Record<Name, readonly bigint[]>>;
}

/** Holds one sum for each day and each of a figure's parts, such as its script types. A sum is exact at any size. */
export interface DaySum {
  /** Adds a whole number, below 2^53, on the day of the block or the address that the rule was given. */
  add(value: number, part?: number): void;
  /** Does what `add` does, more slowly, for a number of any size. */
  addLarge(value: bigint, part?: number): void;
  addOn(day: number, value: number, part?: number): void;
  on(day: number, part?: number): bigint;
  /** Returns every day on which the sum may be other than zero. */
  days(): readonly number[];
}

export type Sums<Name extends string> = Readonly<Record<Name, DaySum>>;

export interface Rules<Name extends string> {
  /**
   * - `flow`: what happened in a day. It adds up over a longer step.
   * - `stock`: what there is at a day's end. Its rules give the changes.
   * - `distinct`: a flow that counts each thing once a day, so a longer step has only the mean of its days.
   */
  readonly kind: "flow" | "stock" | "distinct";
  /** The rules need the heights of spent coins, so the figure is unknown if any came without. */
  readonly needsHeights?: true;
  fromBlock?(block: BlockFacts, sums: Sums<Name>): void;
  fromAddress?(address: AddressFacts, sums: Sums<Name>): void;
}

export type Subject = "supply" | "holders" | "activity" | "fees" | "mining";

export interface DayColumn extends Column {
  /** The manual, the series and the chart all show this definition. */
  readonly about: string;
  /** If this is set, the site draws a chart with this title, among those of this subject. */
  readonly chart?: { readonly title: string; readonly subject: Subject };
  /** If this is set, a chart draws the column as a line of this name, wherever it is `beside` the chart's own. */
  readonly line?: string;
  /** The column's series shows these other columns beside it. */
  readonly beside?: readonly string[];
  /** If this is set, the value is not summed. It is computed from the values that the `beside` columns have for a step. */
  compute?(...values: number[]): number | null;
}

/** A figure that is one or more columns of `chain_days`. Its rules get one sum for each column, under the same name. */
export interface ColumnFigure<Name extends string = string> extends Rules<Name> {
  readonly columns: Readonly<Record<Name, DayColumn>>;
  /** These values are series too, but are not stored. */
  readonly ratios?: Readonly<Record<string, DayColumn>>;
  /** Gives the columns that are not sums, from what is known once the day's sums are. */
  fromDay?(day: DayFacts): Partial<Record<NoInfer<Name>, Value>>;
}

/** Declares the quotient of two columns' sums, for `ratios`. It is null for a step in which the divisor is zero. */
export function ratio(
  beside: readonly string[],
  details: Pick<DayColumn, "about" | "chart">,
  divisorOf: (dividend: number, other: number) => number = (_dividend, other) => other,
): DayColumn {
  const compute = (dividend: number, other: number): number | null => {
    const divisor = divisorOf(dividend, other);
    return divisor === 0 ? null : dividend / divisor;
  };
  return { type: "float", ...SINCE_FORMAT_3, ...details, beside, compute };
}

/** Extra rules for a stock that changes as days pass, even with no block, such as coins by age. */
export interface Ageing<Name extends string> {
  /** This table keeps what the figure must remember from block to block. */
  readonly table: Table;
  /** Names the sums that the rules need besides those of the columns. */
  readonly sums: readonly Name[];
  /** Adds the effect of passing time to the sums of each of `days` but the first. Returns the new rows of `table`. */
  advance(stored: readonly Row[], sums: Sums<Name>, days: readonly number[]): Row[];
}

/** A figure that divides something into parts, in a table of its own with a row for each day and part. */
export interface TableFigure<Name extends string = string> extends Rules<Name> {
  readonly table: Table;
  /** The list of series shows this definition. */
  readonly definition: string;
  /** Gives, for each part, the columns that label its rows. */
  readonly parts: readonly Row[];
  /** Names the columns that are summed. A part has a row only if the first of them is not zero. */
  readonly values: readonly Name[];
  /** Names the column of `chain_days` that the first of `values` adds up to. */
  readonly total: string;
  /**
   * A series gives each part's share of this column, under this name. The share is of the column `whole` of the day's
   * totals, or else of all parts together.
   */
  readonly share: { readonly name: string; readonly of: NoInfer<Name>; readonly whole?: string };
  /** The parts are in rising order, so a series also gives each one's "or more". */
  readonly ordered?: true;
  /** Declares a second series, of the parts in which the share reaches some percentages. `keys` name each of those. */
  readonly percentiles?: {
    readonly name: string;
    readonly definition: string;
    readonly keys: Readonly<Record<string, number>>;
  };
  readonly ageing?: Ageing<Name>;
}

export const SUPPLY_SHARE = { name: "supply_share", of: "balance_sat", whole: "supply_sat" } as const;

export type DailyFigure = ColumnFigure | TableFigure;

/** This and `tableFigure` infer the names of the sums, so that a misspelt one fails the type check. */
export function columnFigure<Name extends string>(figure: ColumnFigure<Name>): ColumnFigure<Name> {
  return figure;
}

export function tableFigure<Name extends string>(figure: TableFigure<Name>): TableFigure<Name> {
  return figure;
}
