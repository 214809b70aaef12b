/** The sums that the daily figures' rules add to. They may be added to in any order, and by several threads apart. */
import type { AddressFacts, BlockFacts, DailyFigure, DaySum, Sums } from "../../figures/daily_figure.ts";

/** Plain data, so that it can be saved, or sent between threads. Each row has its day, and then a place and a value for each sum that is not zero. */
export type SavedDaySums = readonly (readonly number[])[];

const DAYS_MAX = 2 ** 16;

/** A finished sum is within the supply. On the way, it would take four times the supply to lose a satoshi in a double. */
export function exactSum(left: number, right: number): number {
  if (Math.abs(left + right) <= Number.MAX_SAFE_INTEGER) return left + right;
  throw new RangeError("A day's blocks move too much to be summed exactly");
}

/** The days that any of the sums have been added to. */
class UsedDays {
  /** The day that the rules are being run on. */
  today = 0;
  readonly list: number[] = [];
  readonly #isUsed = new Uint8Array(DAYS_MAX);

  add(day: number): void {
    if (this.#isUsed[day] === 1) return;
    this.#isUsed[day] = 1;
    this.list.push(day);
  }

  clear(): void {
    for (const day of this.list.splice(0)) this.#isUsed[day] = 0;
  }
}

/** Each sum has an array of its own, which stays in the CPU's cache. The OS provides the memory only as it is used. */
class DenseSum implements DaySum {
  readonly values: Float64Array;
  readonly partCount: number;
  readonly #used: UsedDays;

  constructor(used: UsedDays, partCount: number) {
    this.values = new Float64Array(DAYS_MAX * partCount);
    this.partCount = partCount;
    this.#used = used;
  }

  add(value: number, part = 0): void {
    const at = this.#used.today * this.partCount + part;
    this.values[at] = exactSum(this.values[at]!, value);
  }

  addOn(day: number, value: number, part = 0): void {
    const at = day * this.partCount + part;
    this.#used.add(day);
    this.values[at] = exactSum(this.values[at]!, value);
  }

  on(day: number, part = 0): number {
    return this.values[day * this.partCount + part] ?? 0;
  }

  days(): readonly number[] {
    return this.#used.list;
  }
}

export class DaySums {
  readonly figures: readonly DailyFigure[];
  readonly #used = new UsedDays();
  /** In the order of `figures`. */
  readonly #sums: readonly Readonly<Record<string, DenseSum>>[];
  readonly #all: readonly DenseSum[];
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
    this.#all = this.#sums.flatMap((sums) => Object.values(sums));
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

  /** A `sign` of -1 subtracts them. */
  merge(saved: SavedDaySums, sign = 1): this {
    const all = this.#all;
    for (const [day, ...pairs] of saved) {
      for (let at = 0; at < pairs.length; at += 2) {
        all[pairs[at]! % all.length]!.addOn(day!, sign * pairs[at + 1]!, Math.floor(pairs[at]! / all.length));
      }
    }
    return this;
  }

  save(): number[][] {
    const all = this.#all;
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

  /** Like `save`, but it leaves every sum at zero. */
  take(): number[][] {
    const saved = this.save();
    for (const { values, partCount } of this.#all) {
      for (const day of this.#used.list) values.fill(0, day * partCount, (day + 1) * partCount);
    }
    this.#used.clear();
    return saved;
  }
}
