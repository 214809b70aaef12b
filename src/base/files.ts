import { lstatSync, statfsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { BitcensusError, codeOf } from "./errors.ts";
import { fileError, reasonOf } from "./system_errors.ts";

/** Like `stat`, but undefined for a path that is absent or that this user may not see. */
export function statIfVisible(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch {
    return undefined;
  }
}

/**
 * Like `stat`, but undefined for an absent path. Throws if access is denied, so that this is not mistaken for absence.
 */
export function statIfPresent(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch (cause) {
    if (!(cause instanceof Deno.errors.PermissionDenied)) return undefined;
    throw new BitcensusError(`This user may not read ${path}. Run as its owner`, { cause });
  }
}

/** True if a folder on the way to the path is closed to this user, who cannot tell whether the path exists. */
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

/** The sorted names in a folder. None if it is absent or this user may not list it. */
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

/** For what is left over once the work is done, and so is no reason to fail. Returns a note if it cannot be removed. */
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

/** Disks that have one fixed mode for all files refuse a change, so none is asked for unless it is needed. */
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

function copyAccess({ mode, uid, gid }: Deno.FileInfo, path: string): void {
  // Only root may change the owner, and only a group's member may set that group. Copy as much as is allowed.
  const now = Deno.statSync(path);
  for (const owner of now.uid === uid && now.gid === gid ? [] : [uid, null]) {
    try {
      Deno.chownSync(path, owner, gid);
      break;
    } catch (error) {
      if (!(error instanceof Deno.errors.PermissionDenied)) throw error;
    }
  }
  setMode(path, mode!);
}

async function writeAndRename(target: string, write: (file: Deno.FsFile) => unknown): Promise<void> {
  const [old, partial] = [statIfVisible(target), `${target}.${Deno.pid}.partial`];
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

export function nearestExisting(path: string): string {
  return statIfVisible(path) === undefined ? nearestExisting(dirname(resolve(path))) : path;
}

/** Throws unless this user could change the path, or create it. It writes nothing. */
export function checkMayWrite(path: string): void {
  const existing = nearestExisting(path);
  // Deno's `access` checks only the mode bits, and ignores root, groups, ACLs and read-only mounts.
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
export function readFully(file: Deno.FsFile, path: string, target: Uint8Array): number {
  let done = 0;
  try {
    for (let count; done < target.length && (count = file.readSync(target.subarray(done))) !== null;) done += count;
  } catch (cause) {
    throw fileError("read", path, cause);
  }
  return done;
}

/** Undefined for a user id that has neither HOME nor an entry in passwd, as in a container. */
export function homeFolder(): string | undefined {
  return homedir() || undefined;
}
