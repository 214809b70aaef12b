/** Writes the standalone executable. See docs/first-run.md. */
import { Command } from "commander";
import { hash } from "node:crypto";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../src/base/errors.ts";
import { removeIfPresent } from "../src/base/files.ts";
import { HEAP_FLAG } from "../src/app/run/runtime.ts";
import { commitOf } from "../src/app/version.ts";
import * as siteWorker from "../src/app/outputs/site_worker.ts";
import * as indexWorker from "../src/index/build/worker.ts";
import * as addressWorker from "../src/queries/wallets/worker.ts";
import * as richWorker from "../src/rich/worker.ts";
import launcher from "./support/launcher.sh" with { type: "text" };
import { CHECKOUT, confined, npmPackage, run } from "./support/process.ts";

export interface CompileOptions {
  readonly output: string;
  readonly offline?: boolean;
  readonly target?: string;
  readonly loopbackOnly?: boolean;
}

export const ARM64 = "aarch64-unknown-linux-gnu";
/** Deno's makers publish its runtime under these names. */
const RUNTIME_PACKAGES: Readonly<Record<string, string>> = {
  [ARM64]: "@deno/linux-arm64-glibc",
  "x86_64-unknown-linux-gnu": "@deno/linux-x64-glibc",
};

/** By name, the module that each kind of thread runs. */
const WORKERS = {
  [indexWorker.WORKER_NAME]: indexWorker.WORKER_URL,
  [richWorker.WORKER_NAME]: richWorker.WORKER_URL,
  [addressWorker.WORKER_NAME]: addressWorker.WORKER_URL,
  [siteWorker.WORKER_NAME]: siteWorker.WORKER_URL,
};
const WORKER_FILES = Object.keys(WORKERS).map((name) => `${name}.js`);

/** One file with the libraries and the SQL in it, and beside it one for each kind of thread. */
export async function bundle(path: string): Promise<void> {
  const stamp = { BITCENSUS_COMMIT: commitOf(CHECKOUT), BITCENSUS_WORKER_BUNDLES: true };
  // Every file gets the stamp, since a thread may start another.
  const write = async (output: string, module: string): Promise<void> => {
    await run(Deno.execPath(), ["bundle", "--quiet", "--output", output, module], { cwd: CHECKOUT });
    Deno.writeTextFileSync(
      output,
      `Object.assign(globalThis, ${JSON.stringify(stamp)});\n${Deno.readTextFileSync(output)}`,
    );
  };
  await write(path, "mod.ts");
  for (const [name, url] of Object.entries(WORKERS)) await write(join(dirname(path), `${name}.js`), fileURLToPath(url));
}

/** Returns the path of this version of Deno for the target, which is fetched unless it is this machine's. */
async function runtimeFor(target: string = Deno.build.target): Promise<string> {
  if (target === Deno.build.target) return Deno.execPath();
  const name = RUNTIME_PACKAGES[target];
  if (name === undefined) {
    throw new Error(`--offline has no Deno for ${target}. It has: ${Object.keys(RUNTIME_PACKAGES).join(", ")}`);
  }
  // npm refuses a package for another processor unless it is forced.
  return join(await npmPackage(`${name}@${Deno.version.deno}`, ["--force"]), "node_modules", name, "deno");
}

async function packWithRuntime(
  folder: string,
  output: string,
  { runtime, runtimeFlags }: { runtime: string; runtimeFlags: readonly string[] },
): Promise<void> {
  Deno.symlinkSync(runtime, join(folder, "deno"));
  await run("tar", ["-chzf", "payload", "deno", "bitcensus.js", ...WORKER_FILES], { cwd: folder });
  const payload = Deno.readFileSync(join(folder, "payload"));
  const script = launcher.replace("@DIGEST@", hash("sha256", payload).slice(0, 20))
    .replace("@PAYLOAD_LINE@", String(launcher.split("\n").length))
    .replace("@FLAGS@", runtimeFlags.map((flag) => `'${flag}'`).join(" "));
  Deno.writeTextFileSync(output, script, { mode: 0o755 });
  Deno.writeFileSync(output, payload, { append: true });
}

export async function compile({ output, offline, target, loopbackOnly }: CompileOptions): Promise<void> {
  const runtime = offline ? await runtimeFor(target) : undefined;
  const runtimeFlags = [HEAP_FLAG, ...loopbackOnly ? confined() : ["--allow-all"]];
  const folder = Deno.makeTempDirSync({ prefix: "bitcensus-compile-" });
  // Renamed into place, so that a running copy is not disturbed and a failure leaves the old one.
  const partial = resolve(`${output}.partial`);
  try {
    Deno.mkdirSync(dirname(partial), { recursive: true });
    await bundle(join(folder, "bitcensus.js"));
    if (runtime !== undefined) await packWithRuntime(folder, partial, { runtime, runtimeFlags });
    else {
      const flags = ["--no-config", "--no-check", ...runtimeFlags, ...target === undefined ? [] : ["--target", target]];
      await run(Deno.execPath(), [
        "compile",
        ...flags,
        ...WORKER_FILES.flatMap((file) => ["--include", file]),
        "--output",
        partial,
        "bitcensus.js",
      ], {
        cwd: folder,
        env: { RUST_BACKTRACE: "0" },
      })
        .catch((cause) => {
          const remedy = "If Deno's runtime could not be downloaded, run: deno task compile --offline";
          throw new Error(`${messageOf(cause)}\n${remedy}`, { cause });
        });
    }
    Deno.renameSync(partial, output);
  } finally {
    removeIfPresent(partial);
    removeIfPresent(folder);
  }
}

/** Compiles, and falls back to packing a whole Deno if the runtime cannot be downloaded. */
export async function compileEitherForm(options: CompileOptions): Promise<void> {
  await compile(options).catch((error) => {
    if (options.offline) throw error;
    console.error("Deno's runtime could not be downloaded, so a whole Deno is packed, as with --offline");
    return compile({ ...options, offline: true });
  });
}

/** Runs a task that takes the flags of a build, and prints the path that it made. */
export async function runBuildTask<Own>(
  command: Command,
  build: (options: Own & Omit<CompileOptions, "output">) => Promise<string>,
): Promise<void> {
  command
    .option("--offline", "pack this Deno, or npm's for another --target, in a self-unpacking file")
    .option("--target <triple>", `the machine to build for, such as ${ARM64}`)
    .option("--loopback-only", "build one that can reach nothing but loopback, for tests and trials");
  try {
    console.log(await build(command.parse(Deno.args, { from: "user" }).opts() as Own & CompileOptions));
  } catch (error) {
    console.error(messageOf(error));
    Deno.exit(1);
  }
}

if (import.meta.main) {
  await runBuildTask<{ output: string }>(
    new Command("deno task compile").option(
      "--output <path>",
      "where to write it",
      join(CHECKOUT, "dist", "bitcensus"),
    ),
    (options) => compile(options).then(() => options.output),
  );
}
