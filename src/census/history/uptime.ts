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

/** One letter for each of the latest `runs`, newest first. */
export function expandChecks(checks: string, runs: number): string {
  return Array.from(stretches(checks, runs), ([count, check]) => check.repeat(count)).join("");
}

export function compactChecks(letters: string): string {
  return letters.replace(/(.)\1*/g, (stretch, check) => stretch.length + check);
}

/** Adds the newest run. */
export function withCheck(checks: string, check: Check): string {
  const count = parseInt(checks), end = String(count).length;
  return checks[end] === check ? count + 1 + checks.slice(end) : `1${check}${checks}`;
}

/** How many of the latest runs in a row did not test the node. */
export function runsUntested(checks: string): number {
  return Number(/^(\d+)n/.exec(checks)?.[1] ?? 0);
}

export function windowRunsOf(finishTimesMs: readonly number[], nowMs: number): WindowRuns {
  const within = (lengthMs: number): number => finishTimesMs.filter((atMs) => atMs > nowMs - lengthMs).length;
  return Object.fromEntries(
    Object.entries(WINDOWS_MS).map(([name, lengthMs]) => [name, within(lengthMs)]),
  ) as WindowRuns;
}

const [ZERO, NINE, UP, NOT_TESTED] = [..."09un"].map((letter) => letter.charCodeAt(0)) as [
  number,
  number,
  number,
  number,
];

/**
 * The figures that follow from a node's checks, and the checks of only the latest `kept` runs. A node that comes and goes
 * has thousands of stretches, so this reads them once, and makes no object for any.
 */
export function summarizeChecks(
  checks: string,
  runs: WindowRuns,
  kept: number,
): Uptimes & { tests_30d: number; checks: string } {
  const [ends, shares] = [Object.values(runs), [] as (number | null)[]];
  let [passed, up, tested, tests_30d, count, start] = [0, 0, 0, 0, 0, 0];
  for (let at = 0; at < checks.length; at++) {
    const code = checks.charCodeAt(at);
    if (code <= NINE) {
      count = 10 * count + code - ZERO;
      continue;
    }
    while (shares.length < ends.length && ends[shares.length]! <= passed + count) {
      const end = ends[shares.length]!;
      tests_30d = tested + (code === NOT_TESTED ? 0 : end - passed);
      shares.push(tests_30d === 0 ? null : (up + (code === UP ? end - passed : 0)) / tests_30d);
    }
    if (code !== NOT_TESTED) tested += count;
    if (code === UP) up += count;
    if (passed + count >= kept) {
      checks = checks.slice(0, start) + (kept - passed) + checks[at];
      break;
    }
    passed += count;
    count = 0;
    start = at + 1;
  }
  while (shares.length < ends.length) shares.push((tests_30d = tested) === 0 ? null : up / tested);
  const [uptime_2h, uptime_8h, uptime_1d, uptime_7d, uptime_30d] = shares as number[];
  return { uptime_2h, uptime_8h, uptime_1d, uptime_7d, uptime_30d, tests_30d, checks } as ReturnType<
    typeof summarizeChecks
  >;
}
