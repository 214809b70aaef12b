/**
 * Holds the sums that the daily figures' rules add to. Order does not matter, so threads can sum apart and then merge.
 */
import type { AddressFacts, BlockFacts, DailyFigure, DaySum, Sums } from "../../figures/daily_figure.ts";

/**
 * Has a pair for each value that is not zero: its day times the count of parts, plus its part, and then the value. A value
 * that may pass 2^53 is text.
 */
type SavedSum = readonly (number | string)[];
/** The sums as plain data, to be saved or sent between threads. Each is listed with its place among all the sums. */
export type SavedDaySums = readonly (readonly [place: number, sum: SavedSum])[];

/** A set of sums shares this, to know for which day the rules are being run. */
interface Today {
  day: number;
}

/**
 * Each sum has an array of its own, by day and then by part, so that a busy one stays in the CPU's cache. The array grows
 * to the days that are added to, so a sum of blocks takes no room in a thread that folds addresses.
 */
class DenseSum implements DaySum {
  readonly #partCount: number;
  readonly #today: Today;
  #firstDay = 0;
  #values = new Float64Array(0);
  /** What a double cannot hold exactly is carried over here, under the day times the count of parts, plus the part. */
  readonly #carried = new Map<number, bigint>();

  constructor(today: Today, partCount: number) {
    this.#partCount = partCount;
    this.#today = today;
  }

  add(value: number, part = 0): void {
    this.addOn(this.#today.day, value, part);
  }

  addLarge(value: bigint, part = 0): void {
    this.#carry(this.#today.day * this.#partCount + part, value);
  }

  addOn(day: number, value: number, part = 0): void {
    const at = (day - this.#firstDay) * this.#partCount + part;
    const values = this.#values;
    if (at >= 0 && at < values.length) {
      const sum = values[at]! + value;
      if (Math.abs(sum) <= Number.MAX_SAFE_INTEGER) {
        values[at] = sum;
        return;
      }
    }
    this.#addSlowly(day, value, part);
  }

  on(day: number, part = 0): bigint {
    const value = BigInt(this.#values[(day - this.#firstDay) * this.#partCount + part] ?? 0);
    return this.#carried.size === 0 ? value : value + (this.#carried.get(day * this.#partCount + part) ?? 0n);
  }

  days(): readonly number[] {
    const cells = this.save().filter((_, index) => index % 2 === 0) as number[];
    return [...new Set(cells.map((cell) => Math.floor(cell / this.#partCount)))];
  }

  save(): SavedSum {
    const saved: (number | string)[] = [];
    const values = this.#values;
    const firstCell = this.#firstDay * this.#partCount;
    for (let at = 0; at < values.length; at++) if (values[at] !== 0) saved.push(firstCell + at, values[at]!);
    for (const [cell, value] of this.#carried) saved.push(cell, String(value));
    return saved;
  }

  merge(saved: SavedSum, sign: number): void {
    for (let at = 0; at < saved.length; at += 2) {
      const cell = saved[at] as number;
      const value = saved[at + 1]!;
      if (typeof value === "string") this.#carry(cell, BigInt(sign) * BigInt(value));
      else this.addOn(Math.floor(cell / this.#partCount), sign * value, cell % this.#partCount);
    }
  }

  clear(): void {
    this.#values = new Float64Array(0);
    this.#carried.clear();
  }

  /** Makes room for the day, or carries over what is there. This is apart from `addOn` so that V8 can inline that. */
  #addSlowly(day: number, value: number, part: number): void {
    const length = this.#values.length / this.#partCount;
    if (day < this.#firstDay || day >= this.#firstDay + length) this.#widen(day, length);
    const at = (day - this.#firstDay) * this.#partCount + part;
    if (this.#values[at] !== 0) this.#carry(day * this.#partCount + part, BigInt(this.#values[at]!));
    this.#values[at] = value;
  }

  #carry(cell: number, value: bigint): void {
    this.#carried.set(cell, (this.#carried.get(cell) ?? 0n) + value);
  }

  /** Grows the span of `length` days to include `day`, and at least by half. */
  #widen(day: number, length: number): void {
    const oldFirstDay = length === 0 ? day : this.#firstDay;
    const oldEnd = oldFirstDay + length;
    this.#firstDay = day < oldFirstDay ? Math.min(day, oldFirstDay - (length >> 1)) : oldFirstDay;
    const end = day < oldFirstDay ? oldEnd : Math.max(day + 1, oldEnd + (length >> 1));
    const values = new Float64Array((end - this.#firstDay) * this.#partCount);
    values.set(this.#values, (oldFirstDay - this.#firstDay) * this.#partCount);
    this.#values = values;
  }
}

export class DaySums {
  readonly figures: readonly DailyFigure[];
  readonly #today: Today = { day: 0 };
  /** Holds each figure's sums, in the order of `figures`. */
  readonly #sums: readonly Readonly<Record<string, DenseSum>>[];
  readonly #addressRules: readonly {
    readonly rule: NonNullable<DailyFigure["fromAddress"]>;
    readonly sums: Sums<string>;
  }[];

  constructor(figures: readonly DailyFigure[]) {
    this.figures = figures;
    this.#sums = figures.map((figure) => {
      const names = "table" in figure ? [...figure.values, ...figure.ageing?.sums ?? []] : Object.keys(figure.columns);
      const partCount = "table" in figure ? figure.parts.length : 1;
      return Object.fromEntries(names.map((name) => [name, new DenseSum(this.#today, partCount)]));
    });
    this.#addressRules = figures.flatMap(({ fromAddress: rule }, index) =>
      rule ? { rule, sums: this.#sums[index]! } : []
    );
  }

  of(figure: DailyFigure): Sums<string> {
    return this.#sums[this.figures.indexOf(figure)]!;
  }

  addBlock(block: BlockFacts): void {
    this.#today.day = block.day;
    this.figures.forEach((figure, index) => figure.fromBlock?.(block, this.#sums[index]!));
  }

  addAddress(day: number, address: AddressFacts): void {
    const rules = this.#addressRules;
    this.#today.day = day;
    for (let index = 0; index < rules.length; index++) rules[index]!.rule(address, rules[index]!.sums);
  }

  /** Adds saved sums to these, or subtracts them if `sign` is -1. */
  merge(saved: SavedDaySums, sign = 1): this {
    const all = this.#all();
    for (const [place, sum] of saved) all[place]!.merge(sum, sign);
    return this;
  }

  save(): SavedDaySums {
    return this.#all().map((sum, place) => [place, sum.save()] as const).filter(([, saved]) => saved.length > 0);
  }

  /** Returns what `save` does, and resets every sum to zero. */
  take(): SavedDaySums {
    const saved = this.save();
    for (const sum of this.#all()) sum.clear();
    return saved;
  }

  #all(): DenseSum[] {
    return this.#sums.flatMap(Object.values);
  }
}
