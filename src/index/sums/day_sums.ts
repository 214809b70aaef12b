/**
 * Holds the sums that the daily figures' rules add to. Order does not matter, so threads can sum apart and then merge.
 */
import type { AddressFacts, BlockFacts, DailyFigure, DaySum, Sums } from "../../figures/daily_figure.ts";

/**
 * The sums as plain data, to be saved or sent between threads. Each row is a day, followed by a pair for each sum that
 * is not zero: a number that identifies the sum and its part, and the value.
 */
export type SavedDaySums = readonly (readonly number[])[];

/** Adds two numbers, and throws if precision would be lost. That takes a partial sum of four times the supply. */
export function exactSum(left: number, right: number): number {
  if (Math.abs(left + right) <= Number.MAX_SAFE_INTEGER) return left + right;
  throw new RangeError("A day's blocks move too much to be summed exactly");
}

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
    for (const { values } of this.sums) values.fill(0);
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

  constructor(used: UsedDays, partCount: number) {
    this.partCount = partCount;
    this.#used = used;
    used.sums.push(this);
  }

  add(value: number, part = 0): void {
    const at = (this.#used.today - this.#used.firstDay) * this.partCount + part;
    this.values[at] = exactSum(this.values[at]!, value);
  }

  addOn(day: number, value: number, part = 0): void {
    this.#used.add(day);
    const at = (day - this.#used.firstDay) * this.partCount + part;
    this.values[at] = exactSum(this.values[at]!, value);
  }

  on(day: number, part = 0): number {
    return this.values[(day - this.#used.firstDay) * this.partCount + part] ?? 0;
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
    for (const [day, ...pairs] of saved) {
      for (let at = 0; at < pairs.length; at += 2) {
        const sumAndPart = pairs[at]!;
        const value = pairs[at + 1]!;
        all[sumAndPart % all.length]!.addOn(day!, sign * value, Math.floor(sumAndPart / all.length));
      }
    }
    return this;
  }

  save(): number[][] {
    const all = this.#used.sums;
    return this.#used.list.map((day) => {
      const row = [day];
      all.forEach((sum, index) => {
        for (let part = 0; part < sum.partCount; part++) {
          if (sum.on(day, part) !== 0) row.push(part * all.length + index, sum.on(day, part));
        }
      });
      return row;
    });
  }

  /** Returns what `save` does, and resets every sum to zero. */
  take(): number[][] {
    const saved = this.save();
    this.#used.clear();
    return saved;
  }
}
