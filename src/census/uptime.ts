/**
 * A node's checks are the outcomes of consecutive runs, newest first, as counts and letters: `12u3d5n` is twelve runs
 * up, before them three down, and before them five that did not test it.
 */
export type Check = "u" | "d" | "n";

const HOUR_MS = 3_600_000;
export const WINDOWS_MS = {
  "2h": 2 * HOUR_MS,
  "8h": 8 * HOUR_MS,
  "1d": 24 * HOUR_MS,
  "7d": 168 * HOUR_MS,
  "30d": 720 * HOUR_MS,
};
export type WindowName = keyof typeof WINDOWS_MS;
/** How many of the latest runs each window holds. */
export type WindowRuns = Readonly<Record<WindowName, number>>;
export type Uptimes = { readonly [Name in WindowName as `uptime_${Name}`]: number | null };

function* stretches(checks: string, runs: number): Generator<[count: number, check: string]> {
  for (const [, digits, check] of checks.matchAll(/(\d+)([udn])/g)) {
    if (runs <= 0) return;
    yield [Math.min(runs, Number(digits)), check!];
    runs -= Number(digits);
  }
}

/** Adds the newest run, and keeps `runs` in all. */
export function withCheck(checks: string, check: Check, runs: number): string {
  const earlier = [...stretches(checks, runs - 1)];
  const count = 1 + (earlier[0]?.[1] === check ? earlier.shift()![0] : 0);
  return count + check + earlier.flat().join("");
}

/** Up, of those that tested it, in the latest `runs`. */
export function tally(checks: string, runs: number): { up: number; tested: number } {
  const sum = { up: 0, tested: 0 };
  for (const [count, check] of stretches(checks, runs)) {
    if (check !== "n") sum.tested += count;
    if (check === "u") sum.up += count;
  }
  return sum;
}

export function windowRunsOf(finishTimesMs: readonly number[], nowMs: number): WindowRuns {
  const within = (lengthMs: number): number => finishTimesMs.filter((atMs) => atMs > nowMs - lengthMs).length;
  return Object.fromEntries(
    Object.entries(WINDOWS_MS).map(([name, lengthMs]) => [name, within(lengthMs)]),
  ) as WindowRuns;
}

export function uptimesOf(checks: string, runs: WindowRuns): Uptimes {
  const share = (name: WindowName): number | null => {
    const { up, tested } = tally(checks, runs[name]);
    return tested === 0 ? null : up / tested;
  };
  return {
    uptime_2h: share("2h"),
    uptime_8h: share("8h"),
    uptime_1d: share("1d"),
    uptime_7d: share("7d"),
    uptime_30d: share("30d"),
  };
}
