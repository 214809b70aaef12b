import { lstatSync, statfsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, relative, resolve } from "node:path";
import { BitcensusError, codeOf } from "./errors.ts";
import { fileError, reasonOf } from "./system_errors.ts";

/** Works like `stat`, but returns undefined for a path that is absent or that this user may not see. */
export function statIfVisible(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch {
    return undefined;
  }
}

/**
 * Works like `stat`, but returns undefined for an absent path. Denied access throws, so that it is not taken for
 * absence.
 */
export function statIfPresent(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch (cause) {
    if (!(cause instanceof Deno.errors.PermissionDenied)) return undefined;
    throw new BitcensusError(`This user may not read ${path}. Run as its owner`, { cause });
  }
}

/** Returns true if this user may not enter a folder on the way to the path, and so cannot tell whether it exists. */
export function isDenied(path: string): boolean {
  try {
    Deno.statSync(path);
    return false;
  } catch (error) {
    return error instanceof Deno.errors.PermissionDenied;
  }
}

export function isReadable(path: string): boolean {
  try {
    Deno.openSync(path).close();
    return true;
  } catch {
    return false;
  }
}

/** Lists a folder's names in order. The list is empty if the folder is absent or this user may not read it. */
export function namesIn(folder: string): string[] {
  try {
    return Array.from(Deno.readDirSync(folder), ({ name }) => name).sort();
  } catch {
    return [];
  }
}

export function removeIfPresent(path: string): void {
  try {
    Deno.removeSync(path, { recursive: true });
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

/** Removes what a finished job has left behind. A failure must not fail the job, so it is returned as a note. */
export function removeLeftover(path: string): string[] {
  try {
    removeIfPresent(path);
    return [];
  } catch (cause) {
    return [`${path} is no longer needed, and could not be removed: ${reasonOf(cause)}. Remove it by hand`];
  }
}

/** Makes a file's bytes, or a folder's entries, survive a power cut. */
export async function syncPath(path: string): Promise<void> {
  using file = await Deno.open(path);
  await file.sync().catch(async (cause) => {
    // Many shared folders cannot sync a folder, and write its entries through to their server anyway.
    if (/^(EINVAL|ENOTSUP|EOPNOTSUPP)$/.test(codeOf(cause) ?? "") && (await file.stat()).isDirectory) return;
    throw fileError("write", path, cause);
  });
}

/** Changes a file's mode only if it differs, because a disk with one fixed mode for all files refuses any change. */
export function setMode(path: string, mode: number): void {
  if (((Deno.statSync(path).mode! ^ mode) & 0o777) !== 0) Deno.chmodSync(path, mode & 0o777);
}

/** Resolves symbolic links, even if the final target does not exist yet. */
function linkTarget(path: string): string {
  try {
    return Deno.realPathSync(path);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? linkTarget(resolve(Deno.realPathSync(dirname(path)), Deno.readLinkSync(path))) : path;
}

function changeOwner(path: string, uid: number | null, gid: number | null): boolean {
  try {
    Deno.chownSync(path, uid, gid);
    return true;
  } catch (error) {
    if (error instanceof Deno.errors.PermissionDenied) return false;
    throw error;
  }
}

function copyAccess({ mode, uid, gid }: Deno.FileInfo, path: string): void {
  // Only root may change the owner, and only a group's member may set that group. Copy as much as is allowed.
  const current = Deno.statSync(path);
  const differs = current.uid !== uid || current.gid !== gid;
  if (differs && !changeOwner(path, uid, gid)) changeOwner(path, null, gid);
  setMode(path, mode!);
}

async function writeAndRename(target: string, write: (file: Deno.FsFile) => unknown): Promise<void> {
  const old = statIfVisible(target);
  const partial = `${target}.${Deno.pid}.partial`;
  try {
    using file = Deno.openSync(partial, { create: true, write: true, truncate: true, mode: old ? 0o600 : 0o666 });
    await write(file);
    if (old !== undefined) copyAccess(old, partial);
    Deno.renameSync(partial, target);
  } finally {
    if (statIfVisible(partial)) removeIfPresent(partial);
  }
}

/**
 * Writes beside the file and renames, so that a failure leaves no partial file that looks whole. A symbolic link is
 * followed, and an existing file keeps its mode and owner.
 */
export async function replaceFile(path: string, write: (file: Deno.FsFile) => unknown): Promise<void> {
  try {
    // A device, a pipe or a file that the shell has opened for us must not be renamed over.
    if (statIfVisible(path)?.isFile === false || /^\/dev\/(stdout|stderr|fd\/\d+)$/.test(path)) {
      using file = Deno.openSync(path, { append: true });
      await write(file);
    } else await writeAndRename(linkTarget(path), write);
  } catch (cause) {
    throw cause instanceof BitcensusError ? cause : fileError("write", path, cause);
  }
}

/** Writes a small JSON file that only informs other processes, so a failure does not stop the job. */
export function writeAdvice(path: string, value: object | null): void {
  try {
    // The file is renamed into place, so that it is never half written, and one left by root blocks no other user.
    Deno.writeTextFileSync(`${path}.partial`, `${JSON.stringify(value)}\n`);
    Deno.renameSync(`${path}.partial`, path);
  } catch { /* The folder is absent, full or read-only. */ }
}

/** Returns undefined if the file is absent, empty of advice or damaged. */
export function readAdvice<Value>(path: string): Value | undefined {
  try {
    return JSON.parse(Deno.readTextFileSync(path)) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Tells whether `path` is `folder` or lies below it, by their names alone. */
export function isWithin(path: string, folder: string): boolean {
  return !relative(folder, path).startsWith("..");
}

export function nearestExisting(path: string): string {
  return statIfVisible(path) === undefined ? nearestExisting(dirname(resolve(path))) : path;
}

/** Throws unless this user could change or create the path. The check writes nothing. */
export function checkMayWrite(path: string): void {
  const existing = nearestExisting(path);
  // Deno's `access` checks only the mode bits, and ignores root, groups, ACLs and read-only mounts.
  if (new Deno.Command("test", { args: ["-w", existing] }).outputSync().success) return;
  throw new BitcensusError(`This user cannot write in ${existing}. Run as its owner, or name another place`);
}

/** Returns the free bytes on the disk that holds `path`, or that would hold it. */
export function freeBytes(path: string): number {
  const { bavail, bsize } = statfsSync(nearestExisting(path));
  return bavail * bsize;
}

export function diskOf(path: string): number {
  return Deno.statSync(nearestExisting(path)).dev;
}

/** Fills `target`, unless the file ends first. Returns how many bytes were read. */
export function readFully(file: Deno.FsFile, path: string, target: Uint8Array): number {
  let done = 0;
  try {
    while (done < target.length) {
      const count = file.readSync(target.subarray(done));
      if (count === null) break;
      done += count;
    }
  } catch (cause) {
    throw fileError("read", path, cause);
  }
  return done;
}

/** Returns undefined for a user id that has neither HOME nor an entry in passwd, as in a container. */
export function homeFolder(): string | undefined {
  return homedir() || undefined;
}
