import { cpus } from "node:os";
import { basename, join } from "node:path";
import { namesIn, removeIfPresent } from "../../src/base/files.ts";
import { seconds } from "../../src/base/text.ts";
import { HEAP_FLAG } from "../../src/app/run/runtime.ts";
import { CHECKOUT, confined, findProgram, installDebianPackages, run } from "../support/process.ts";

export interface Measured<Summary> {
  readonly summary: Summary;
  readonly seconds: number;
  readonly cpuSeconds: number;
  readonly mainThreadSeconds: number;
  /** The CPU time of the whole machine meanwhile, which takes in the node's and the store's. */
  readonly machineSeconds: number;
  readonly peakMb: number;
}

function machineSeconds(): number {
  return cpus().reduce((sum, { times: { user, nice, sys, irq } }) => sum + user + nice + sys + irq, 0) / 1000;
}

/** A scratch folder, and in it the bundle that the executable would hold. */
export class Workbench implements Disposable {
  readonly folder: string = Deno.makeTempDirSync({ prefix: "bitcensus-bench-" });
  readonly program: string = join(this.folder, "bitcensus.js");
  readonly #threadReport = join(this.folder, "thread.json");

  /** The checkout's folder name. */
  name = "";

  /** `BENCH_CHECKOUT` has any benchmark time another checkout's program. */
  static async create(checkout: string = Deno.env.get("BENCH_CHECKOUT") ?? CHECKOUT): Promise<Workbench> {
    if (findProgram("time") === undefined) await installDebianPackages("time");
    const bench = new Workbench();
    bench.name = basename(checkout);
    // Each checkout bundles itself, as its own executable would be.
    const script = `(await import("./tasks/compile.ts")).bundle(${JSON.stringify(bench.program)})`;
    await run(Deno.execPath(), ["eval", `await ${script}`], { cwd: checkout });
    const recordCpu =
      `if (!("WorkerGlobalScope" in globalThis) && Deno.args[0] !== "run-job") addEventListener("unload", () =>
      Deno.writeTextFileSync(${JSON.stringify(bench.#threadReport)}, JSON.stringify(process.threadCpuUsage())));\n`;
    Deno.writeTextFileSync(bench.program, recordCpu + Deno.readTextFileSync(bench.program));
    // The executable does the same when it unpacks itself.
    const bundles = namesIn(bench.folder).map((name) => join(bench.folder, name));
    await run(Deno.execPath(), ["cache", "--no-config", ...bundles]);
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
    const machineBefore = machineSeconds();
    const { success, stdout } = await new Deno.Command(program!, { args: rest, stderr: "inherit" }).output();
    if (!success) throw new Error(`bitcensus ${args[0]} failed`);
    const [seconds, user, system, kilobytes] = Deno.readTextFileSync(report).trim().split(" ").map(Number);
    const summary = JSON.parse(new TextDecoder().decode(stdout) || "{}");
    const thread = JSON.parse(Deno.readTextFileSync(this.#threadReport));
    return {
      summary,
      seconds: seconds!,
      cpuSeconds: user! + system!,
      mainThreadSeconds: (thread.user + thread.system) / 1e6,
      machineSeconds: machineSeconds() - machineBefore,
      peakMb: Math.round(kilobytes! * 1024 / 1e6),
    };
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

export function ratioTarget(what: string, ratio: number, limit: number): Target {
  return [`${what} within ${limit} x`, `${ratio.toFixed(2)} x`, ratio <= limit];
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
