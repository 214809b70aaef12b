/** Works out how to start this program again as a child, in whichever form it is running. */
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { homeFolder } from "../../base/files.ts";
import { IS_BUNDLED } from "../../base/worker.ts";
import type { FileAccess } from "../../ops/landlock.ts";

/**
 * By default V8 lets the heap grow to four times its live size, and gives each thread 96 MB for new objects. That
 * memory is better left to bitcoind. Deno accepts these flags only at startup.
 */
export const HEAP_FLAG = "--v8-flags=--heap-growing-percent=50,--max-semi-space-size=8";
export const LOOPBACK_HOSTS = "127.0.0.0/8,[::1],localhost";

/** The libraries, the resolver and TLS read these. All of /etc would include the node's and the service's passwords. */
const SYSTEM_PATHS = [
  "/usr",
  "/lib",
  "/lib64",
  "/nix/store",
  "/run/systemd/resolve",
  "/dev/urandom",
  "/proc/self",
  "/proc/cpuinfo",
  "/proc/meminfo",
  "/proc/stat",
  "/sys/devices/system/cpu",
  "/sys/fs/cgroup",
  ...["gai.conf", "host.conf", "hosts", "ld.so.cache", "localtime", "nsswitch.conf", "passwd", "resolv.conf"]
    .map((name) => `/etc/${name}`),
  "/etc/pki/ca-trust",
  "/etc/ssl/certs",
];
/** A confined child gets only these variables, since others may hold a password. */
const RUNTIME_VARIABLES = /^(PATH|TZ|LANG|NO_COLOR|SSL_CERT_\w+|DENO_(CERT|TLS_CA_STORE|NO_\w+)|\w+_PROXY)$/i;

function mainModule(): string {
  return fileURLToPath(IS_BUNDLED ? import.meta.url : new URL("../../../mod.ts", import.meta.url));
}

function denoFolder(): string {
  const cache = Deno.env.get("XDG_CACHE_HOME") ?? join(homeFolder() ?? "/nonexistent", ".cache");
  return Deno.env.get("DENO_DIR") ?? join(cache, "deno");
}

/** A child may dial no further than this process may. */
function netFlag(): string {
  return Deno.permissions.querySync({ name: "net" }).state === "granted"
    ? "--allow-net"
    : `--allow-net=${LOOPBACK_HOSTS}`;
}

function permissionFlags(access: FileAccess | undefined): string[] {
  if (access === undefined) return ["--allow-read", "--allow-write", "--allow-run", "--allow-ffi"];
  // Deno takes a doubled comma for one in a path.
  const listed = (paths: readonly string[]): string => paths.map((path) => path.replaceAll(",", ",,")).join();
  const read = [dirname(mainModule()), ...access.read, ...access.write];
  return [`--allow-read=${listed(read)}`, `--allow-write=${listed(access.write)}`];
}

/** With `access`, the runtime refuses every other path. A file from `deno compile` has its permissions built in. */
export function commandLine(words: readonly string[], access?: FileAccess): string[] {
  if (Deno.build.standalone) return [Deno.execPath(), ...words];
  const main = mainModule();
  const sources = IS_BUNDLED ? ["--no-config", "--no-lock", "--no-remote"] : [`--config=${dirname(main)}/deno.json`];
  const permissions = ["--no-prompt", "--allow-env", "--allow-sys", netFlag(), ...permissionFlags(access)];
  return [Deno.execPath(), "run", "--quiet", ...sources, HEAP_FLAG, ...permissions, main, ...words];
}

/** Adds the files that the runtime itself needs. */
export function withRuntimeFiles({ read, write }: FileAccess): FileAccess {
  const certificates = ["DENO_CERT", "SSL_CERT_FILE", "SSL_CERT_DIR"].flatMap((name) => Deno.env.get(name) ?? []);
  const program = Deno.build.standalone ? [] : [dirname(mainModule()), denoFolder()];
  return {
    read: [...read, ...SYSTEM_PATHS, ...certificates, Deno.execPath(), ...program],
    write: [...write, "/dev/null"],
  };
}

/** SQLite's temporary files go in `scratchFolder`. */
export function confinedVariables(scratchFolder: string): Record<string, string> {
  const kept = Object.entries(Deno.env.toObject()).filter(([name]) => RUNTIME_VARIABLES.test(name));
  return { ...Object.fromEntries(kept), HOME: "/nonexistent", DENO_DIR: denoFolder(), TMPDIR: scratchFolder };
}
