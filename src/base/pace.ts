import type { Progress } from "./reporter.ts";

const BAR_CELLS = 20;

/** Works out a phase's rate and time left from its reports of progress. */
export class Pace {
  #start: { phase: string; done: number; atMs: number } | undefined;

  /** Both figures are undefined until the phase has moved. */
  after({ phase, done, total }: Progress, atMs: number): { isNewPhase: boolean; rate?: number; secondsLeft?: number } {
    const isNewPhase = this.#start?.phase !== phase || done < this.#start.done;
    if (isNewPhase) this.#start = { phase, done, atMs };
    const rate = (done - this.#start!.done) / (atMs - this.#start!.atMs) * 1000;
    return rate > 0 ? { isNewPhase, rate, secondsLeft: Math.max(0, total - done) / rate } : { isNewPhase };
  }
}

export function progressBar({ done, total }: Pick<Progress, "done" | "total">): string {
  return `[${"#".repeat(Math.floor(BAR_CELLS * Math.min(1, done / total || 0))).padEnd(BAR_CELLS, ".")}]`;
}
