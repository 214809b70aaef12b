/**
 * Defines how a daily figure, such as fees or supply, is declared. A figure's rules only add to sums, so they may see
 * blocks and addresses in any order. The build and the follower run the same rules, and a reorg with no undo data
 * subtracts what they give.
 */
import type { CoinChanges } from "../bitcoin/coin_changes.ts";
import type { Column, Row, Table } from "../store/declaration.ts";

/** Every table of figures has these options: it is small, and a build writes it whole as it publishes. */
export const DERIVED = { publication: "by block", derived: true } as const;
export const DAY_COLUMN = { day: { type: "date" } } as const;

/** What a rule is told about a block, which is never the genesis block. The object is valid only during the call. */
export interface BlockFacts {
  readonly day: number;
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

/** Holds one sum for each day and each of a figure's parts, such as its script types. */
export interface DaySum {
  /** Adds a whole number on the day of the block or the address that the rule was given. */
  add(value: number, part?: number): void;
  addOn(day: number, value: number, part?: number): void;
  on(day: number, part?: number): number;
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
  fromBlock?(block: BlockFacts, sums: Sums<Name>): void;
  fromAddress?(address: AddressFacts, sums: Sums<Name>): void;
}

export interface DayColumn extends Column {
  /** The manual, the series and the chart all show this definition. */
  readonly about: string;
  /** If this is set, the site draws a chart with this title. */
  readonly chart?: string;
}

/** A figure that is one or more columns of `chain_days`. Its rules get one sum for each column, under the same name. */
export interface ColumnFigure<Name extends string = string> extends Rules<Name> {
  readonly columns: Readonly<Record<Name, DayColumn>>;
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
  /** The parts are in rising order, so a series also gives each one's "or more". */
  readonly ordered?: true;
  readonly ageing?: Ageing<Name>;
}

export type DailyFigure = ColumnFigure | TableFigure;

/** This and `tableFigure` infer the names of the sums, so that a misspelt one fails the type check. */
export function columnFigure<Name extends string>(figure: ColumnFigure<Name>): ColumnFigure<Name> {
  return figure;
}

export function tableFigure<Name extends string>(figure: TableFigure<Name>): TableFigure<Name> {
  return figure;
}

/** Maps each column's name to its value for each part. */
export type PartValues<Name extends string = string> = Readonly<Record<Name, number[]>>;

export function zeroValues<Name extends string>(names: readonly Name[], partCount: number): PartValues<Name> {
  return Object.fromEntries(names.map((name) => [name, new Array(partCount).fill(0)])) as PartValues<Name>;
}

export function addValues(target: PartValues, source: PartValues): void {
  for (const name in source) source[name]!.forEach((value, part) => target[name]![part]! += value);
}

/** Returns a row, without a day, for each part that is not empty. */
export function partRows({ parts, values: [countColumn] }: TableFigure, values: PartValues): Row[] {
  return parts.flatMap((labels, part): Row[] =>
    values[countColumn!]![part] === 0
      ? []
      : [{ ...labels, ...Object.fromEntries(Object.entries(values).map(([name, column]) => [name, column[part]!])) }]
  );
}

/** Reads the values back from rows that `partRows` made. */
export function partValues({ table, parts, values: names }: TableFigure, rows: readonly Row[]): PartValues {
  const label = table.key.at(-1)!;
  const found = parts.map((part) => rows.find((row) => row[label] === part[label]));
  return Object.fromEntries(names.map((name) => [name, found.map((row) => Number(row?.[name] ?? 0))]));
}
