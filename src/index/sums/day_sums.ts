/**
 * Holds the sums that the daily figures' rules add to. Order does not matter, so threads can sum apart and then merge.
 */
import type { AddressFacts, BlockFacts, DailyFigure, DaySum, Sums } from "../../figures/daily_figure.ts";

/**
 * The sums as plain data, to be saved or sent between threads. Each row is a day, followed by a pair for each sum that
 * is not zero: a number that identifies the sum and its part, and the value. A value past 2^53 is text.
 */
export type SavedDaySums = readonly (readonly (number | string)[])[];

/** Tracks which days a set of sums has been added to. Every sum's array has room for the same span of days. */
class UsedDays {
  /** The rules are being run for this day. */
  today = 0;
  /** Each sum's array starts at this day. */
  firstDay = 0;
  readonly list: number[] = [];
  readonly sums: DenseSum[] = [];
  #isUsed = new Uint8Array(0);

  add(day: number): void {
    if (this.#isUsed[day - this.firstDay] === 1) return;
    if (day < this.firstDay || day >= this.firstDay + this.#isUsed.length) this.#widen(day);
    this.#isUsed[day - this.firstDay] = 1;
    this.list.push(day);
  }

  clear(): void {
    this.list.length = 0;
    this.#isUsed.fill(0);
    for (const sum of this.sums) sum.clear();
  }

  /** Grows the span to include `day`, and at least doubles it. */
  #widen(day: number): void {
    const { length } = this.#isUsed;
    const oldFirstDay = length === 0 ? day : this.firstDay;
    this.firstDay = day < oldFirstDay ? Math.min(day, oldFirstDay - length) : oldFirstDay;
    const end = day < oldFirstDay ? oldFirstDay + length : Math.max(day + 1, oldFirstDay + 2 * length);
    const isUsed = new Uint8Array(end - this.firstDay);
    isUsed.set(this.#isUsed, oldFirstDay - this.firstDay);
    this.#isUsed = isUsed;
    for (const sum of this.sums) {
      const values = new Float64Array(isUsed.length * sum.partCount);
      values.set(sum.values, (oldFirstDay - this.firstDay) * sum.partCount);
      sum.values = values;
    }
  }
}

/** Each sum has an array of its own, by day and then by part, so that a busy one stays in the CPU's cache. */
class DenseSum implements DaySum {
  values = new Float64Array(0);
  readonly partCount: number;
  readonly #used: UsedDays;
  /** What a double cannot hold exactly is carried over here, under the day times the count of parts, plus the part. */
  readonly #carried = new Map<number, bigint>();

  constructor(used: UsedDays, partCount: number) {
    this.partCount = partCount;
    this.#used = used;
    used.sums.push(this);
  }

  add(value: number, part = 0): void {
    this.#addToUsedDay(this.#used.today, value, part);
  }

  addLarge(value: bigint, part = 0): void {
    this.addLargeOn(this.#used.today, value, part);
  }

  addOn(day: number, value: number, part = 0): void {
    this.#used.add(day);
    this.#addToUsedDay(day, value, part);
  }

  addLargeOn(day: number, value: bigint, part: number): void {
    const key = day * this.partCount + part;
    this.#used.add(day);
    this.#carried.set(key, (this.#carried.get(key) ?? 0n) + value);
  }

  on(day: number, part = 0): bigint {
    return BigInt(this.savedOn(day, part));
  }

  /** Returns the sum as a number, or as text if anything was carried over. */
  savedOn(day: number, part: number): number | string {
    const value = this.values[(day - this.#used.firstDay) * this.partCount + part] ?? 0;
    const carried = this.#carried.size === 0 ? undefined : this.#carried.get(day * this.partCount + part);
    return carried === undefined ? value : String(carried + BigInt(value));
  }

  clear(): void {
    this.values.fill(0);
    this.#carried.clear();
  }

  #addToUsedDay(day: number, value: number, part: number): void {
    const at = (day - this.#used.firstDay) * this.partCount + part;
    const sum = this.values[at]! + value;
    if (Math.abs(sum) > Number.MAX_SAFE_INTEGER) {
      this.addLargeOn(day, BigInt(this.values[at]!), part);
      this.values[at] = value;
    } else this.values[at] = sum;
  }

  days(): readonly number[] {
    return this.#used.list;
  }
}

export class DaySums {
  readonly figures: readonly DailyFigure[];
  readonly #used = new UsedDays();
  /** Holds each figure's sums, in the order of `figures`. */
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
      return Object.fromEntries(names.map((name) => [name, new DenseSum(this.#used, partCount)]));
    });
    this.#addressRules = figures.flatMap(({ fromAddress: rule }, index) =>
      rule ? { rule, sums: this.#sums[index]! } : []
    );
  }

  of(figure: DailyFigure): Sums<string> {
    return this.#sums[this.figures.indexOf(figure)]!;
  }

  addBlock(block: BlockFacts): void {
    this.#used.today = block.day;
    this.#used.add(block.day);
    this.figures.forEach((figure, index) => figure.fromBlock?.(block, this.#sums[index]!));
  }

  addAddress(day: number, address: AddressFacts): void {
    const rules = this.#addressRules;
    this.#used.today = day;
    this.#used.add(day);
    for (let index = 0; index < rules.length; index++) rules[index]!.rule(address, rules[index]!.sums);
  }

  /** Adds saved sums to these, or subtracts them if `sign` is -1. */
  merge(saved: SavedDaySums, sign = 1): this {
    const all = this.#used.sums;
    for (const row of saved) {
      const day = row[0] as number;
      for (let at = 1; at < row.length; at += 2) {
        const sumAndPart = row[at] as number;
        const value = row[at + 1]!;
        const sum = all[sumAndPart % all.length]!;
        const part = Math.floor(sumAndPart / all.length);
        if (typeof value === "number") sum.addOn(day, sign * value, part);
        else sum.addLargeOn(day, BigInt(sign) * BigInt(value), part);
      }
    }
    return this;
  }

  save(): SavedDaySums {
    const all = this.#used.sums;
    return this.#used.list.map((day) => {
      const row: (number | string)[] = [day];
      all.forEach((sum, index) => {
        for (let part = 0; part < sum.partCount; part++) {
          const value = sum.savedOn(day, part);
          if (value !== 0) row.push(part * all.length + index, value);
        }
      });
      return row;
    });
  }

  /** Returns what `save` does, and resets every sum to zero. */
  take(): SavedDaySums {
    const saved = this.save();
    this.#used.clear();
    return saved;
  }
}
