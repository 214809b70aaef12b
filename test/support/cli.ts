import { homedir } from "node:os";
import { join } from "node:path";
import { shellWord } from "../../src/base/text.ts";
import { CHECKOUT, confined } from "../../tasks/support/process.ts";

export interface CliOptions {
  env?: Record<string, string>;
  sockets?: string[];
  /** A command to run it under. */
  under?: string[];
  cwd?: string;
  /** A module to run first. */
  preload?: string;
  /** Another copy of the project to run. */
  checkout?: string;
  /** Gives it a terminal, whose stdout then has its stderr too. */
  terminal?: boolean;
}

const DENO_DIR = Deno.env.get("DENO_DIR") ?? join(Deno.env.get("XDG_CACHE_HOME") ?? join(homedir(), ".cache"), "deno");

/** Starts the real command line, confined to loopback and blind to this user's variables, node and data. */
export function start(
  args: string[],
  { env = {}, sockets = [], under = [], cwd, preload, checkout = CHECKOUT, terminal }: CliOptions = {},
) {
  const command = [
    ...under,
    Deno.execPath(),
    "run",
    "--quiet",
    ...confined(...sockets),
    ...preload ? [`--preload=${preload}`] : [],
    join(checkout, "mod.ts"),
    ...args,
  ];
  const words = terminal ? ["script", "-qec", `exec ${command.map(shellWord).join(" ")}`, "/dev/null"] : command;
  const child = new Deno.Command(words[0], {
    args: words.slice(1),
    cwd,
    clearEnv: true,
    env: { DENO_DIR, DENO_NO_UPDATE_CHECK: "1", HOME: "/nonexistent", PATH: Deno.env.get("PATH")!, ...env },
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const seen = { stdout: "", stderr: "" };
  const collect = async (name: "stdout" | "stderr") => {
    for await (const text of child[name].pipeThrough(new TextDecoderStream())) seen[name] += text;
  };
  const done = Promise.all([child.status, collect("stdout"), collect("stderr")]).then(([{ code }]) => ({
    code,
    ...seen,
    get json() {
      if (seen.stdout === "") throw new Error(`No summary; exit ${code}: ${seen.stderr}`);
      return JSON.parse(seen.stdout);
    },
  }));
  const kill = (signal: Deno.Signal) => {
    try {
      child.kill(signal);
    } catch { /* It has already ended. */ }
    return done;
  };
  return { pid: child.pid, seen, done, kill, [Symbol.asyncDispose]: async () => void await kill("SIGKILL") };
}

export const cli = (args: string[], options?: CliOptions) => start(args, options).done;

export async function onTerminal(args: string[], options?: CliOptions) {
  const { code, stdout } = await cli(args, { ...options, terminal: true });
  return { code, stdout: stdout.replaceAll("\r\n", "\n") };
}

/** The arguments, with another value for one of their flags. */
export const replacing = (args: string[], flag: string, value: string) => args.with(args.indexOf(flag) + 1, value);
