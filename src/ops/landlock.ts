/** Has Linux hold this process, and all that it starts, to a list of paths. Landlock needs no privilege. */
import { BitcensusError } from "../base/errors.ts";

export interface FileAccess {
  readonly read: readonly string[];
  readonly write: readonly string[];
}

/** These numbers are the same on x86-64 and arm64. */
const SYSCALL = { createRuleset: 444n, addRule: 445n, restrictSelf: 446n };
const ASK_VERSION = 1n;
const PATH_BENEATH = 1n;
const PR_SET_NO_NEW_PRIVS = 38;
const O_PATH = 0o10000000;

const RIGHT = {
  execute: 1n << 0n,
  writeFile: 1n << 1n,
  readFile: 1n << 2n,
  readFolder: 1n << 3n,
  removeFolder: 1n << 4n,
  removeFile: 1n << 5n,
  makeFolder: 1n << 7n,
  makeFile: 1n << 8n,
  truncate: 1n << 14n,
};
const FIRST_VERSION_RIGHTS = (1n << 13n) - 1n;
const TRUNCATE_SINCE_VERSION = 3n;
const READ = RIGHT.execute | RIGHT.readFile | RIGHT.readFolder;
/** Making a link is left out, since a job that is not confined might follow it to a wallet. */
const WRITE = RIGHT.readFile | RIGHT.readFolder | RIGHT.writeFile | RIGHT.removeFolder | RIGHT.removeFile |
  RIGHT.makeFolder | RIGHT.makeFile | RIGHT.truncate;
const FILE_RIGHTS = RIGHT.execute | RIGHT.writeFile | RIGHT.readFile | RIGHT.truncate;

const LIBC = {
  syscall: { parameters: ["i64", "u64", "u64", "u64", "u64"], result: "i64" },
  prctl: { parameters: ["i32", "u64", "u64", "u64", "u64"], result: "i32" },
  open: { parameters: ["buffer", "i32"], result: "i32" },
  execv: { parameters: ["buffer", "buffer"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
} as const;

type Libc = Deno.DynamicLibrary<typeof LIBC>["symbols"];

const addressOf = (bytes: BufferSource): bigint => Deno.UnsafePointer.value(Deno.UnsafePointer.of(bytes));
const cString = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(`${text}\0`);

function check(result: bigint | number, step: string): void {
  if (result < 0) throw new BitcensusError(`Cannot confine the job: the kernel refused to ${step}`);
}

/** Returns false if the kernel has no Landlock. */
function confineThisThread({ syscall, prctl, open, close }: Libc, { read, write }: FileAccess): boolean {
  const version = syscall(SYSCALL.createRuleset, 0n, 0n, ASK_VERSION, 0n);
  if (version < 1n) return false;
  const handled = FIRST_VERSION_RIGHTS | (version >= TRUNCATE_SINCE_VERSION ? RIGHT.truncate : 0n);
  const attributes = BigUint64Array.of(handled, 0n);
  const ruleset = syscall(SYSCALL.createRuleset, addressOf(attributes), 8n, 0n, 0n);
  check(ruleset, "make a ruleset");
  const allow = (descriptor: number, rights: bigint): bigint => {
    // The descriptor is the low half of the second word, since both processors are little-endian.
    attributes.set([rights & handled, BigInt(descriptor)]);
    return syscall(SYSCALL.addRule, ruleset, PATH_BENEATH, addressOf(attributes), 0n);
  };
  for (const [paths, rights] of [[read, READ], [write, WRITE]] as const) {
    for (const path of paths) {
      const descriptor = open(cString(path), O_PATH);
      if (descriptor < 0) continue;
      // A folder's rights are refused for a file.
      if (allow(descriptor, rights) < 0n) check(allow(descriptor, rights & FILE_RIGHTS), `allow ${path}`);
      close(descriptor);
    }
  }
  check(prctl(PR_SET_NO_NEW_PRIVS, 1n, 0n, 0n, 0n), "drop the right to gain privileges");
  check(syscall(SYSCALL.restrictSelf, ruleset, 0n, 0n, 0n), "apply the ruleset");
  return true;
}

/**
 * Replaces this process with a confined one. Landlock holds only the calling thread, and `execv` ends the others.
 * `onUnavailable` is called first if the kernel has no Landlock.
 */
export function execConfined(commandLine: readonly string[], access: FileAccess, onUnavailable: () => void): never {
  const libc = Deno.dlopen("libc.so.6", LIBC).symbols;
  if (!confineThisThread(libc, access)) onUnavailable();
  const words = commandLine.map(cString);
  libc.execv(words[0]!, BigUint64Array.of(...words.map(addressOf), 0n));
  // Naming the words here also keeps them from being collected while the call reads them.
  throw new BitcensusError(`Cannot start ${new TextDecoder().decode(words[0]!.subarray(0, -1))} once it is confined`);
}
