/**
 * What the file of a daily figure declares. Its rules only add to sums, so they may see blocks and addresses in any order.
 * The build and the follower run the same ones, and a reorg with no undo data subtracts what they give.
 */
import type { CoinChanges } from "../bitcoin/coin_changes.ts";
import type { Column, Row, Table } from "../store/declaration.ts";

/** What every table of figures declares: it is small, and a build writes it whole as it publishes. */
export const DERIVED = { publication: "by block", derived: true } as const;
export const DAY_COLUMN = { day: { type: "date" } } as const;

/** Any block but the genesis block. It is valid only during the call. */
export interface BlockFacts {
  readonly day: number;
  /** In bytes, with the header and the witnesses. */
  readonly size: number;
  readonly coins: CoinChanges;
  /** The day of each height up to this block's. */
  readonly dayOfHeight: Uint16Array;
}

/**
 * An address before and after its transactions of one day, or of the part of a day that is being added. It is valid only
 * during the call.
 */
export interface AddressFacts {
  /** A place in `SCRIPT_TYPES`. */
  readonly scriptType: number;
  /** No earlier block touches it. */
  readonly isNew: boolean;
  /** No earlier block of this day touches it. */
  readonly isNewToday: boolean;
  readonly balanceBefore: number;
  readonly balanceAfter: number;
  /** Whether it has ever spent more than zero. */
  readonly hasSpentBefore: boolean;
  readonly hasSpentAfter: boolean;
}

/** One sum for each day and each of a figure's parts. */
export interface DaySum {
  /** Adds a whole number on the day of the block or the address that the rule was given. */
  add(value: number, part?: number): void;
  addOn(day: number, value: number, part?: number): void;
  on(day: number, part?: number): number;
  /** Every day on which it may be other than zero. */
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
  /** The definition, for the manual, the series and the chart. */
  readonly about: string;
  /** The title of its chart on the site, if it has one. */
  readonly chart?: string;
}

/** A figure that is one or more columns of `chain_days`. Each has a sum of its name. */
export interface ColumnFigure<Name extends string = string> extends Rules<Name> {
  readonly columns: Readonly<Record<Name, DayColumn>>;
}

/** For a stock that changes as days pass, even with no block. */
export interface Ageing<Name extends string> {
  /** What it has to remember from block to block. */
  readonly table: Table;
  /** The sums that it needs besides the columns'. */
  readonly sums: readonly Name[];
  /** Adds to the sums of each day after the first what the time since the one before did. Returns the table's new rows. */
  advance(stored: readonly Row[], sums: Sums<Name>, days: readonly number[]): Row[];
}

/** A figure that divides something into parts, in a table of its own with a row for each day and part. */
export interface TableFigure<Name extends string = string> extends Rules<Name> {
  readonly table: Table;
  /** For the list of series. */
  readonly definition: string;
  /** Each part's own columns. */
  readonly parts: readonly Row[];
  /** The columns that are summed. A part has a row only if the first is not zero. */
  readonly values: readonly Name[];
  /** The column of `chain_days` that the first of `values` adds up to. */
  readonly total: string;
  /** The parts are in rising order, so a series also gives each one's "or more". */
  readonly ordered?: true;
  readonly ageing?: Ageing<Name>;
}

export type DailyFigure = ColumnFigure | TableFigure;

/** These two keep the names of the sums, so that a misspelt one fails the type check. */
export function columnFigure<Name extends string>(figure: ColumnFigure<Name>): ColumnFigure<Name> {
  return figure;
}

export function tableFigure<Name extends string>(figure: TableFigure<Name>): TableFigure<Name> {
  return figure;
}

/** By column, a value for each part. */
export type PartValues<Name extends string = string> = Readonly<Record<Name, number[]>>;

export function zeroValues<Name extends string>(names: readonly Name[], partCount: number): PartValues<Name> {
  return Object.fromEntries(names.map((name) => [name, new Array(partCount).fill(0)])) as PartValues<Name>;
}

export function addValues(target: PartValues, source: PartValues): void {
  for (const name in source) source[name]!.forEach((value, part) => target[name]![part]! += value);
}

/** The rows of the parts that are not empty, without a day. */
export function partRows({ parts, values: [count] }: TableFigure, values: PartValues): Row[] {
  return parts.flatMap((labels, part): Row[] =>
    values[count!]![part] === 0
      ? []
      : [{ ...labels, ...Object.fromEntries(Object.entries(values).map(([name, each]) => [name, each[part]!])) }]
  );
}

/** The reverse of `partRows`. */
export function partValues({ table, parts, values: names }: TableFigure, rows: readonly Row[]): PartValues {
  const label = table.key.at(-1)!;
  const found = parts.map((part) => rows.find((row) => row[label] === part[label]));
  return Object.fromEntries(names.map((name) => [name, found.map((row) => Number(row?.[name] ?? 0))]));
}
