/** Timed index builds. */
import { join } from "node:path";
import { removeIfPresent } from "../../src/base/files.ts";
import { grouped } from "../../src/base/text.ts";
import type { IndexSummary } from "../../src/index/runs.ts";
import { type Measured, medianRun, type Workbench } from "./measure.ts";

export type TimedBuild = Measured<IndexSummary>;

export class Builds {
  readonly dataDir: string;
  readonly #bench: Workbench;
  readonly #flags: readonly string[];

  /** `flags` go to every run. A later one of the same name wins. */
  constructor(bench: Workbench, flags: readonly string[]) {
    this.dataDir = join(bench.folder, "data");
    this.#bench = bench;
    this.#flags = ["--data-dir", this.dataDir, "--min-free", "0", ...flags];
  }

  index(...flags: string[]): Promise<TimedBuild> {
    return this.#bench.measure(["index", ...this.#flags, ...flags]);
  }

  /** The median of `runs` builds from nothing, which it also prints. */
  async full(name: string, runs: number, ...flags: string[]): Promise<TimedBuild> {
    const measured = await medianRun(runs, () => {
      removeIfPresent(this.dataDir);
      return this.index("--full", "--tip-margin", "0", ...flags);
    });
    const { summary, seconds, cpuSeconds, mainThreadSeconds, machineSeconds, peakMb } = measured;
    const { scan_s, fold_s, publish_s, spills, transactions, addresses } = summary.build!;
    console.log(
      `${name.padEnd(22)} ${seconds} s (scan ${scan_s}, fold ${fold_s}, publish ${publish_s}), ` +
        `${cpuSeconds.toFixed(1)} s of CPU (main thread ${mainThreadSeconds.toFixed(1)}, machine ${
          machineSeconds.toFixed(1)
        }), ` +
        `${peakMb} MB, ${spills} spills, ${grouped(transactions!)} transactions` +
        (addresses === null ? "" : `, ${grouped(addresses)} addresses`),
    );
    return measured;
  }
}

/** With so little memory, a follower's every run is one block, as it is at the tip. */
export const ONE_AT_A_TIME: readonly string[] = ["--memory", "1"];
