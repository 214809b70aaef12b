/** Turns what a build has summed into the rows of the figures' tables. */
import { dayOf } from "../../base/days.ts";
import { MEDIAN_BLOCKS, medianTimeOf } from "../../bitcoin/median_time.ts";
import { ADDRESS_TYPES, SCRIPT_TYPES } from "../../bitcoin/script_type.ts";
import type { TableRows } from "../../store/view.ts";
import { AGE_FLOORS, CHAIN_BLOCKS } from "../../tables/chain_figures.ts";
import { emptyBands, type Ranked } from "../../tally/balances.ts";
import type { TimedBlock } from "../index_state.ts";
import { ACTIVE, BANDS, FOLDED_SLOTS, NEW, REUSED } from "./address_days.ts";
import { DaySums, type SavedDaySums } from "./day_sums.ts";
import { leadersOf } from "./leaders.ts";
import { advanceAges, BYTES, FEES, SCANNED_SLOTS, surviving, TRANSACTIONS, TYPES, UNDATED } from "./scanned_days.ts";
import { blockRow, type DayFlows, dayRows, type Figures, type History, tipRows } from "./state.ts";

const DAYS_PER_PAGE = 1000;

export interface BuiltDays {
  readonly scanned: SavedDaySums;
  readonly folded: SavedDaySums;
}

/** The day of each height, in memory that threads share. */
export class Calendar {
  readonly days: Uint16Array;
  #times: number[] = [];
  #height = 0;

  constructor(lastHeight: number) {
    this.days = new Uint16Array(new SharedArrayBuffer(2 * (lastHeight + 1)));
  }

  /** Blocks are added in order, from the genesis block on. */
  add(time: number): void {
    this.#times = [...this.#times, time].slice(-MEDIAN_BLOCKS);
    this.days[this.#height++] = dayOf(medianTimeOf(this.#times));
  }
}

export function undatedCoins(scanned: SavedDaySums): number {
  return scanned.reduce((sum, row) => sum + row[1 + UNDATED]!, 0);
}

/** `spans` has each day's heights. Returns the state after the last. */
function* historyRows(
  spans: ReadonlyMap<number, { firstHeight: number; lastHeight: number }>,
  built: BuiltDays,
): Generator<TableRows, History & { bands: number[] }> {
  const [scanned, folded] = [new DaySums(SCANNED_SLOTS, built.scanned), new DaySums(FOLDED_SLOTS, built.folded)];
  const zeros = (length: number): number[] => new Array(length).fill(0);
  const [types, reused, ages] = [2 * SCRIPT_TYPES.length, ADDRESS_TYPES, 2 * AGE_FLOORS.length].map(zeros) as [
    number[],
    number[],
    number[],
  ];
  const [bands, hasAges, days] = [emptyBands(), undatedCoins(built.scanned) === 0, [...spans.keys()]];
  let today: DayFlows | undefined, page: TableRows[] = [];
  for (let day = days[0] ?? Infinity; day <= days.at(-1)!; day++) {
    // Coins grow older on days without a block too.
    advanceAges(scanned, ages, day, days[0]!);
    if (!spans.has(day)) continue;
    const [coins, addresses] = [scanned.rowOf(day), folded.rowOf(day)];
    types.forEach((_, index) => types[index]! += coins[TYPES + index]!);
    reused.forEach((_, index) => reused[index]! += addresses[REUSED + index]!);
    bands.forEach((_, index) => bands[index]! += addresses[BANDS + index]!);
    today = {
      day,
      ...spans.get(day)!,
      transactions: coins[TRANSACTIONS]!,
      bytes: coins[BYTES]!,
      fees: coins[FEES]!,
      active: addresses[ACTIVE]!,
      added: addresses[NEW]!,
    };
    const isLast = day === days.at(-1);
    page.push(...dayRows(today, { types, reused, bands, ages: hasAges ? ages : undefined }, !isLast));
    if (!isLast && page.length < DAYS_PER_PAGE) continue;
    for (const [table, parts] of Map.groupBy(page, ([table]) => table)) {
      yield [
        table,
        parts.flatMap(([, rows]) => rows),
      ];
    }
    page = [];
  }
  const unspent = (day: number, part: number): number => surviving(scanned, day, AGE_FLOORS.length, part);
  return {
    today,
    types,
    reused,
    bands,
    hasAges,
    days: days.map((day) => [day, spans.get(day)!.firstHeight, unspent(day, 0), unspent(day, 1)]),
  };
}

/** `blocks` are all of the chain's, in order. Without `days`, the daily tables get no rows, and `history` is kept as it is. */
export function* figureRows(
  blocks: Iterable<readonly TimedBlock[]>,
  { holders, bands }: Ranked,
  { days, history }: { days?: BuiltDays; history?: Figures["history"] },
): Generator<TableRows> {
  const spans = new Map<number, { firstHeight: number; lastHeight: number }>();
  let [times, hash, next, timeLead] = [[] as number[], "", 0, 0];
  for (const page of blocks) {
    yield [
      CHAIN_BLOCKS,
      page.map((block) => {
        const { height, time } = block;
        if (height !== next++) throw new Error(`The time of block ${next - 1} was not kept`);
        [times, hash] = [[...times, time].slice(-MEDIAN_BLOCKS), block.hash];
        const median = medianTimeOf(times);
        timeLead = Math.max(timeLead, time - median);
        if (height > 0) {
          spans.getOrInsert(dayOf(median), { firstHeight: height, lastHeight: 0 }).lastHeight = height;
        }
        return blockRow(block, times);
      }),
    ];
  }
  if (days !== undefined) {
    const { bands: lastBands, ...built } = yield* historyRows(spans, days);
    if (lastBands.join() !== bands.join()) {
      throw new Error("The daily balances do not add up to those at the last block");
    }
    history = built;
  }
  yield* tipRows({ hash, leaders: leadersOf(holders), bands, times, timeLead, history });
}
