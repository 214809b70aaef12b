import { Pace, progressBar } from "../base/pace.ts";
import type { Progress, Reporter } from "../base/reporter.ts";
import { duration, grouped, printable } from "../base/text.ts";

const TERMINAL_INTERVAL_MS = 200;
export const LOG_INTERVAL_MS = 10_000;
const CLEAR_LINE = "\r\x1b[K";
const LINE_UP = "\x1b[A";

export interface Output {
  readonly terminal: boolean;
  columns(): number;
  write(text: string): void;
}

/** Shows progress as a bar that redraws itself on a terminal, and as an occasional plain line anywhere else. */
export class StderrReporter implements Reporter {
  readonly #output: Output;
  readonly #nowMs: () => number;
  readonly #pace = new Pace();
  #shownAtMs = 0;
  #linesShown = 0;

  constructor(output: Output, nowMs: () => number) {
    this.#output = output;
    this.#nowMs = nowMs;
  }

  get isTerminal(): boolean {
    return this.#output.terminal;
  }

  note(message: string): void {
    this.clear();
    this.#output.write(`${printable(message)}\n`);
  }

  progress(progress: Progress): void {
    const { phase, done, total, unit, detail } = progress;
    const atMs = this.#nowMs();
    const { terminal } = this.#output;
    const { isNewPhase, rate, secondsLeft } = this.#pace.after(progress, atMs);
    if (isNewPhase) this.#shownAtMs = terminal ? -Infinity : atMs;
    if (atMs - this.#shownAtMs < (terminal ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS)) return;
    this.#shownAtMs = atMs;
    const pace = rate === undefined ? "" : `, ${grouped(rate)}/s, ETA ${duration(secondsLeft!)}`;
    const line = `${grouped(done)} of ${grouped(total)} ${unit}${pace}${detail === undefined ? "" : `, ${detail}`}`;
    if (terminal) this.redraw([`${phase} ${progressBar(progress)} ${line}`]);
    else this.note(`${phase}: ${line}`);
  }

  /** Replaces the lines at the bottom of the terminal. They are cut short, since a wrapped one could not be erased. */
  redraw(lines: readonly string[]): void {
    const text = lines.map((line) => line.slice(0, this.#output.columns() - 1)).join("\n");
    this.#output.write((this.#eraser() || CLEAR_LINE) + text);
    this.#linesShown = lines.length;
  }

  clear(): void {
    if (this.#linesShown > 0) this.#output.write(this.#eraser());
    this.#linesShown = 0;
  }

  #eraser(): string {
    return Array(this.#linesShown).fill(CLEAR_LINE).join(LINE_UP);
  }
}
