/** Compiles the executable into PREFIX/bin. It needs nothing of the checkout afterwards. */
import { Command } from "commander";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { checkMayWrite } from "../src/base/files.ts";
import { compileEitherForm, runBuildTask } from "./compile.ts";

const USUAL_PREFIX = Deno.uid() === 0 ? "/usr/local" : join(homedir(), ".local");

await runBuildTask<{ prefix: string }>(
  new Command("deno task install").option("--prefix <dir>", "install in its bin folder", USUAL_PREFIX),
  async (options) => {
    // A task runs in the checkout, wherever it was started.
    const folder = resolve(Deno.env.get("INIT_CWD") ?? ".", options.prefix, "bin");
    checkMayWrite(folder);
    const output = join(folder, "bitcensus");
    await compileEitherForm({ ...options, output });
    if (!Deno.env.get("PATH")?.split(":").includes(folder)) console.error(`${folder} is not on PATH`);
    return output;
  },
);
