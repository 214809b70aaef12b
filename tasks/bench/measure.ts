import { cpus } from "node:os";
import { join } from "node:path";
import { removeIfPresent } from "../../src/base/files.ts";
import { seconds } from "../../src/base/text.ts";
import { bundle, HEAP_FLAG } from "../compile.ts";
import { confined, findProgram, installDebianPackages } from "../support/process.ts";

export interface Measured<Summary> {
  readonly summary: Summary;
  readonly seconds: number;
  readonly cpuSeconds: number;
  readonly peakMb: number;
}

/** A scratch folder, and in it the bundle that the executable would hold. */
export class Workbench implements Disposable {
  readonly folder: string = Deno.makeTempDirSync({ prefix: "bitcensus-bench-" });
  readonly program: string = join(this.folder, "bitcensus.js");

  static async create(): Promise<Workbench> {
    if (findProgram("time") === undefined) await installDebianPackages("time");
    const bench = new Workbench();
    await bundle(bench.program);
    console.log(`${cpus().length} x ${cpus()[0]?.model}, Deno ${Deno.version.deno}`);
    return bench;
  }

  /** Times one whole bitcensus process. `prefix` is a command to run it under. */
  async measure<Summary>(args: readonly string[], prefix: readonly string[] = []): Promise<Measured<Summary>> {
    const report = join(this.folder, "time.txt");
    const [program, ...rest] = [
      ...prefix,
      "time",
      "-o",
      report,
      "-f",
      "%e %U %S %M",
      Deno.execPath(),
      ...this.#denoArgs(args),
    ];
    const { success, stdout } = await new Deno.Command(program!, { args: rest, stderr: "inherit" }).output();
    if (!success) throw new Error(`bitcensus ${args[0]} failed`);
    const [seconds, user, system, kilobytes] = Deno.readTextFileSync(report).trim().split(" ").map(Number);
    const summary = JSON.parse(new TextDecoder().decode(stdout) || "{}");
    return { summary, seconds: seconds!, cpuSeconds: user! + system!, peakMb: Math.round(kilobytes! * 1024 / 1e6) };
  }

  /** Starts a process that is not timed. */
  start(args: readonly string[]): Deno.ChildProcess {
    return new Deno.Command(Deno.execPath(), { args: this.#denoArgs(args), stdout: "piped" }).spawn();
  }

  [Symbol.dispose](): void {
    removeIfPresent(this.folder);
  }

  #denoArgs(args: readonly string[]): string[] {
    const more = Deno.env.get("BENCH_DENO_FLAGS")?.split(" ") ?? [];
    return ["run", "--no-config", HEAP_FLAG, ...confined(), ...more, this.program, ...args];
  }
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now();
  await work();
  return seconds(performance.now() - startedMs);
}

/** The run that took the median time, with the highest peak of memory that any had. */
export async function medianRun<Summary>(
  count: number,
  measure: () => Promise<Measured<Summary>>,
): Promise<Measured<Summary>> {
  const runs: Measured<Summary>[] = [];
  while (runs.length < count) runs.push(await measure());
  runs.sort((a, b) => a.seconds - b.seconds);
  return { ...runs[count >> 1]!, peakMb: Math.max(...runs.map(({ peakMb }) => peakMb)) };
}

export type Target = readonly [what: string, measured: string, met: boolean];

/** Prints each target beside its figure, and says whether all were met. */
export function reportTargets(targets: readonly Target[]): boolean {
  for (const [what, measured, met] of targets) console.log(`${met ? "met   " : "MISSED"}  ${what}: ${measured}`);
  return targets.every(([, , met]) => met);
}

const MEMORY_ALLOWANCE_MB = 300;

export function memoryTarget({ peakMb }: Measured<unknown>, memoryMb: number): Target {
  return [
    `memory within ${memoryMb} + ${MEMORY_ALLOWANCE_MB} MB`,
    `${peakMb} MB`,
    peakMb <= memoryMb + MEMORY_ALLOWANCE_MB,
  ];
}

const GROWTH_MAX = 1.3;

export function growthTarget(what: string, before: number, after: number): Target {
  return [`${what} grows under ${GROWTH_MAX} x`, `${(after / before).toFixed(2)} x`, after <= GROWTH_MAX * before];
}
