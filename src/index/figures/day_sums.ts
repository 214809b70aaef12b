/** Plain data, so that it can be saved, or sent between threads. Each row starts with its day. */
export type SavedDaySums = readonly (readonly number[] | Float64Array)[];

const DAYS_MAX = 2 ** 16;

/** A row of sums for each day that needs one. They may be added to in any order, and by several threads apart. */
export class DaySums {
  readonly #width: number;
  readonly #rows: (Float64Array | undefined)[] = new Array(DAYS_MAX).fill(undefined);
  readonly #days: number[] = [];

  constructor(width: number, saved: SavedDaySums = []) {
    this.#width = width;
    this.merge(saved);
  }

  rowOf(day: number): Float64Array {
    if (this.#rows[day] === undefined) {
      this.#rows[day] = new Float64Array(this.#width);
      this.#days.push(day);
    }
    return this.#rows[day];
  }

  merge(saved: SavedDaySums): void {
    for (const other of saved) {
      const row = this.rowOf(other[0]!);
      for (let slot = 0; slot < row.length; slot++) row[slot] = exactSum(row[slot]!, other[slot + 1]!);
    }
  }

  save(): number[][] {
    return this.#days.map((day) => [day, ...this.#rows[day]!]);
  }

  /** Leaves no rows. The result shares one buffer, so that it is cheap to send. */
  take(): Float64Array[] {
    const stride = this.#width + 1, all = new Float64Array(stride * this.#days.length);
    return this.#days.splice(0).map((day, index) => {
      const row = all.subarray(index * stride, (index + 1) * stride).fill(day, 0, 1);
      row.set(this.#rows[day]!, 1);
      this.#rows[day] = undefined;
      return row;
    });
  }
}

/** A finished sum is within the supply. On the way, it would take four times the supply to lose a satoshi in a double. */
export function exactSum(left: number, right: number): number {
  if (Math.abs(left + right) <= Number.MAX_SAFE_INTEGER) return left + right;
  throw new RangeError("A day's blocks move too much to be summed exactly");
}
