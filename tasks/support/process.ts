import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { LOOPBACK_HOSTS } from "../../src/app/run/runtime.ts";
import { statIfVisible } from "../../src/base/files.ts";

export const CHECKOUT: string = fileURLToPath(new URL("../..", import.meta.url));

/** Deno's flags for a process that may do anything but reach past loopback, and any Unix sockets named. */
export function confined(...sockets: string[]): string[] {
  const allowed = [LOOPBACK_HOSTS, ...sockets.map((path) => `unix:${path}`)].join(",");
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
  // Test files run side by side, and apt fails if it is already running.
  using lock = await Deno.open(join(CHECKOUT, "deno.json"));
  await lock.lock(true);
  const [program, ...prefix] = [
    ...Deno.uid() === 0 ? [] : ["sudo"],
    "env",
    "DEBIAN_FRONTEND=noninteractive",
    "apt-get",
  ];
  await run(program!, [...prefix, "update"]);
  await run(program!, [...prefix, "install", "--yes", "--no-install-recommends", ...names]);
}

/** The path of a program, after installing its Debian packages if it is absent. */
export async function debianProgram(name: string, ...packages: string[]): Promise<string> {
  const find = (): string | undefined => findProgram(name, ["/usr/sbin", "/sbin"]);
  if (find() === undefined) await installDebianPackages(...packages);
  return find()!;
}

/** The folder in which a package is installed. It is for large ones that the product does not import. */
export async function npmPackage(nameAndVersion: string, flags: readonly string[] = []): Promise<string> {
  const folder = join(CHECKOUT, ".cache", nameAndVersion.replace("/", "+"));
  if (statIfVisible(join(folder, "package-lock.json")) === undefined) {
    console.error(`Installing ${nameAndVersion} with npm into ${folder}`);
    await run("npm", [
      "install",
      "--ignore-scripts",
      "--no-audit",
      "--no-fund",
      ...flags,
      "--prefix",
      folder,
      nameAndVersion,
    ]);
  }
  return folder;
}

export function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/** What a child prints first, which is how it says that it is ready. */
export async function firstLine({ stdout }: Deno.ChildProcess): Promise<string> {
  const reader = stdout.getReader(), { value } = await reader.read();
  reader.releaseLock();
  if (value === undefined) throw new Error("A process ended before it was ready");
  return new TextDecoder().decode(value).trim();
}
