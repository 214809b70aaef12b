import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { statIfVisible } from "../../src/base/files.ts";

export const CHECKOUT: string = fileURLToPath(new URL("../..", import.meta.url));
const LOOPBACK = "127.0.0.0/8,[::1],localhost";

/** Deno's flags for a process that may do anything but reach past loopback, and any Unix sockets named. */
export function confined(...sockets: string[]): string[] {
  const allowed = [LOOPBACK, ...sockets.map((path) => `unix:${path}`)].join(",");
  return ["--allow-read", "--allow-write", "--allow-env", "--allow-sys", "--allow-run", `--allow-net=${allowed}`];
}

export function findProgram(name: string, moreFolders: readonly string[] = []): string | undefined {
  const folders = [...(Deno.env.get("PATH") ?? "").split(":"), ...moreFolders];
  return folders.map((folder) => join(folder, name)).find((path) => statIfVisible(path)?.isFile);
}

/** Runs a program to its end and returns what it printed. A failure throws with all of its output. */
export async function run(
  program: string,
  args: readonly string[],
  options: Deno.CommandOptions = {},
): Promise<string> {
  const result = await new Deno.Command(program, { ...options, args: [...args], stdin: "null" }).output();
  const [stdout, stderr] = [result.stdout, result.stderr].map((bytes) => new TextDecoder().decode(bytes));
  if (!result.success) throw new Error(`${program} ${args.join(" ")} failed:\n${stdout}${stderr}`);
  return stdout!;
}

export async function installDebianPackages(...names: string[]): Promise<void> {
  console.error(`Installing ${names.join(", ")} with apt-get`);
  const [program, ...prefix] = [
    ...Deno.uid() === 0 ? [] : ["sudo"],
    "env",
    "DEBIAN_FRONTEND=noninteractive",
    "apt-get",
  ];
  await run(program!, [...prefix, "update"]);
  await run(program!, [...prefix, "install", "--yes", "--no-install-recommends", ...names]);
}

export function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/** What a child prints first, which is how it says that it is ready. */
export async function firstLine({ stdout }: Deno.ChildProcess): Promise<string> {
  const { value } = await stdout.getReader().read();
  if (value === undefined) throw new Error("A process ended before it was ready");
  return new TextDecoder().decode(value).trim();
}
