/** The sums that the daily figures' rules add to. They may be added to in any order, and by several threads apart. */
import type { AddressFacts, BlockFacts, DailyFigure, DaySum, Sums } from "../../figures/daily_figure.ts";

/** Plain data, so that it can be saved, or sent between threads. Each row starts with its day. */
export type SavedDaySums = readonly (readonly number[] | Float64Array)[];

const DAYS_MAX = 2 ** 16;

/** A finished sum is within the supply. On the way, it would take four times the supply to lose a satoshi in a double. */
export function exactSum(left: number, right: number): number {
  if (Math.abs(left + right) <= Number.MAX_SAFE_INTEGER) return left + right;
  throw new RangeError("A day's blocks move too much to be summed exactly");
}

/** A row of numbers for each day that needs one. */
class DayRows {
  /** The row of the day that the rules are being run on. */
  today: Float64Array = new Float64Array(0);
  width = 0;
  readonly days: number[] = [];
  readonly byDay: (Float64Array | undefined)[] = new Array(DAYS_MAX).fill(undefined);

  rowOf(day: number): Float64Array {
    if (this.byDay[day] === undefined) {
      this.byDay[day] = new Float64Array(this.width);
      this.days.push(day);
    }
    return this.byDay[day];
  }
}

/** Some neighbouring numbers of each day's row. */
class Slots implements DaySum {
  readonly #rows: DayRows;
  readonly #offset: number;

  constructor(rows: DayRows, count: number) {
    this.#rows = rows;
    this.#offset = rows.width;
    rows.width += count;
  }

  add(value: number, part = 0): void {
    const row = this.#rows.today;
    row[this.#offset + part] = exactSum(row[this.#offset + part]!, value);
  }

  addOn(day: number, value: number, part = 0): void {
    const row = this.#rows.rowOf(day);
    row[this.#offset + part] = exactSum(row[this.#offset + part]!, value);
  }

  on(day: number, part = 0): number {
    return this.#rows.byDay[day]?.[this.#offset + part] ?? 0;
  }

  days(): readonly number[] {
    return this.#rows.days;
  }
}

export class DaySums {
  readonly figures: readonly DailyFigure[];
  readonly #rows = new DayRows();
  /** In the order of `figures`. */
  readonly #sums: readonly Sums<string>[];
  readonly #addressRules: readonly {
    readonly rule: NonNullable<DailyFigure["fromAddress"]>;
    readonly sums: Sums<string>;
  }[];

  constructor(figures: readonly DailyFigure[]) {
    this.figures = figures;
    this.#sums = figures.map((figure) => {
      const names = "table" in figure ? [...figure.values, ...figure.ageing?.sums ?? []] : Object.keys(figure.columns);
      const partCount = "table" in figure ? figure.parts.length : 1;
      return Object.fromEntries(names.map((name) => [name, new Slots(this.#rows, partCount)]));
    });
    this.#addressRules = figures.flatMap(({ fromAddress: rule }, index) =>
      rule ? { rule, sums: this.#sums[index]! } : []
    );
  }

  of(figure: DailyFigure): Sums<string> {
    return this.#sums[this.figures.indexOf(figure)]!;
  }

  addBlock(block: BlockFacts): void {
    this.#rows.today = this.#rows.rowOf(block.day);
    this.figures.forEach((figure, index) => figure.fromBlock?.(block, this.#sums[index]!));
  }

  addAddress(day: number, address: AddressFacts): void {
    const rules = this.#addressRules;
    this.#rows.today = this.#rows.rowOf(day);
    for (let index = 0; index < rules.length; index++) rules[index]!.rule(address, rules[index]!.sums);
  }

  /** A `sign` of -1 subtracts them. */
  merge(saved: SavedDaySums, sign = 1): this {
    for (const other of saved) {
      const row = this.#rows.rowOf(other[0]!);
      for (let slot = 0; slot < row.length; slot++) row[slot] = exactSum(row[slot]!, sign * other[slot + 1]!);
    }
    return this;
  }

  save(): number[][] {
    return this.#rows.days.map((day) => [day, ...this.#rows.byDay[day]!]);
  }

  /** Leaves no rows. The result shares one buffer, so that it is cheap to send. */
  take(): Float64Array[] {
    const { width, days, byDay } = this.#rows;
    const stride = width + 1;
    const all = new Float64Array(stride * days.length);
    return days.splice(0).map((day, index) => {
      const row = all.subarray(index * stride, (index + 1) * stride).fill(day, 0, 1);
      row.set(byDay[day]!, 1);
      byDay[day] = undefined;
      return row;
    });
  }
}
