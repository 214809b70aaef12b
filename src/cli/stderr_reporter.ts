import type { Progress, Reporter } from "../base/reporter.ts";
import { duration, grouped, printable } from "../base/text.ts";

const BAR_CELLS = 20;
const TERMINAL_INTERVAL_MS = 200;
const LOG_INTERVAL_MS = 10_000;
const CLEAR_LINE = "\r\x1b[K";

export interface Output {
  readonly terminal: boolean;
  columns(): number;
  write(text: string): void;
}

/** Shows progress as a bar that redraws itself on a terminal, and as an occasional plain line anywhere else. */
export class StderrReporter implements Reporter {
  readonly #output: Output;
  readonly #nowMs: () => number;
  #start: { phase: string; done: number; atMs: number } | undefined;
  #shownAtMs = 0;
  #barShown = false;

  constructor(output: Output, nowMs: () => number) {
    this.#output = output;
    this.#nowMs = nowMs;
  }

  note(message: string): void {
    this.clear();
    this.#output.write(`${printable(message)}\n`);
  }

  progress({ phase, done, total, unit, detail }: Progress): void {
    const atMs = this.#nowMs();
    const { terminal } = this.#output;
    if (this.#start?.phase !== phase) {
      this.#start = { phase, done, atMs };
      this.#shownAtMs = terminal ? -Infinity : atMs;
    }
    if (atMs - this.#shownAtMs < (terminal ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS)) return;
    this.#shownAtMs = atMs;
    const rate = (done - this.#start.done) / (atMs - this.#start.atMs) * 1000;
    const pace = rate > 0 ? `, ${grouped(rate)}/s, ETA ${duration(Math.max(0, total - done) / rate)}` : "";
    const line = `${grouped(done)} of ${grouped(total)} ${unit}${pace}${detail === undefined ? "" : `, ${detail}`}`;
    if (!terminal) return this.note(`${phase}: ${line}`);
    const bar = "#".repeat(Math.floor(BAR_CELLS * Math.min(1, done / total || 0))).padEnd(BAR_CELLS, ".");
    this.#output.write(CLEAR_LINE + `${phase} [${bar}] ${line}`.slice(0, this.#output.columns() - 1));
    this.#barShown = true;
  }

  clear(): void {
    if (this.#barShown) this.#output.write(CLEAR_LINE);
    this.#barShown = false;
  }
}
