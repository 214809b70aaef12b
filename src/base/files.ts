import { statfsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { BitcensusError, messageOf } from "./errors.ts";

/** Like `stat`, but undefined for a path that is absent or that this user may not see. */
export function statIfVisible(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch {
    return undefined;
  }
}

/** Undefined only for a path that is absent. Results that this user may not see must not pass for none. */
export function statIfPresent(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch (cause) {
    if (!(cause instanceof Deno.errors.PermissionDenied)) return undefined;
    throw new BitcensusError(`This user may not read ${path}. Run as its owner`, { cause });
  }
}

export function removeIfPresent(path: string): void {
  try {
    Deno.removeSync(path, { recursive: true });
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

/** Makes a file's bytes, or a folder's entries, survive a power cut. */
export async function syncPath(path: string): Promise<void> {
  using file = await Deno.open(path);
  await file.sync();
}

/** Writes beside `path` and renames, so that a failure leaves no partial file that looks whole. */
export async function replaceFile(path: string, write: (file: Deno.FsFile) => unknown): Promise<void> {
  // A device or a pipe, such as /dev/stdout, must not be renamed over.
  const inPlace = statIfVisible(path)?.isFile === false;
  const partial = inPlace ? path : `${path}.${Deno.pid}.partial`;
  try {
    using file = Deno.openSync(partial, { create: true, write: true, truncate: true });
    await write(file);
    if (!inPlace) Deno.renameSync(partial, path);
  } catch (cause) {
    if (!inPlace && statIfVisible(partial)) removeIfPresent(partial);
    throw cause instanceof BitcensusError
      ? cause
      : new BitcensusError(`Cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}

function nearestExisting(path: string): string {
  return statIfVisible(path) === undefined ? nearestExisting(dirname(resolve(path))) : path;
}

/** Throws unless this user could change the path, or create it. It writes nothing. */
export function checkMayWrite(path: string): void {
  const existing = nearestExisting(path);
  // The runtime's own `access` looks at the mode alone, and knows nothing of root, groups, ACLs or read-only mounts.
  if (new Deno.Command("test", { args: ["-w", existing] }).outputSync().success) return;
  throw new BitcensusError(`This user cannot write in ${existing}. Run as its owner, or name another place`);
}

/** Free bytes on the disk that holds `path`, or that would hold it. */
export function freeBytes(path: string): number {
  const { bavail, bsize } = statfsSync(nearestExisting(path));
  return bavail * bsize;
}

export function diskOf(path: string): number {
  return Deno.statSync(nearestExisting(path)).dev;
}

/** Fills `target`, unless the file ends first. Returns how many bytes were read. */
export function readFully(file: Deno.FsFile, target: Uint8Array): number {
  let done = 0;
  for (let count; done < target.length && (count = file.readSync(target.subarray(done))) !== null;) done += count;
  return done;
}
