import { join } from "node:path";
import { BitcensusError, messageOf } from "../base/errors.ts";
import { freeBytes, removeIfPresent } from "../base/files.ts";
import { gigabytes } from "../base/text.ts";

export const ACCESS_REMEDY = "Run as the node's user, or give the folder a default ACL that lets this user read";

/** Makes a file as Core would, under umask 0077. Only a default ACL on the folder leaves it readable by others. */
function newFilesAreShared(folder: string): boolean {
  const probe = join(folder, `.bitcensus-probe-${Deno.pid}`);
  const umask = Deno.umask(0o077);
  try {
    Deno.writeTextFileSync(probe, "");
    return (Deno.statSync(probe).mode! & 0o044) !== 0;
  } finally {
    Deno.umask(umask);
    removeIfPresent(probe);
  }
}

/** Throws unless a snapshot fits in the folder, and this user could then read and remove it. */
export function checkSnapshotFolder(
  folder: string,
  { nodeUid, neededBytes, minFreeBytes }: { nodeUid: number | undefined; neededBytes: number; minFreeBytes: number },
): void {
  let shared: boolean;
  try {
    Deno.mkdirSync(folder, { recursive: true });
    shared = newFilesAreShared(folder);
  } catch (cause) {
    throw new BitcensusError(`Cannot write in ${folder}: ${messageOf(cause)}. Name another --snapshot-dir`, { cause });
  }
  const { uid: owner, mode } = Deno.statSync(folder);
  // Where nothing else tells, a folder that only its owner may write in must be the node's.
  const writer = nodeUid ?? ((mode! & 0o022) === 0 ? owner : undefined) ?? Deno.uid();
  if (!shared && writer !== Deno.uid() && Deno.uid() !== 0) {
    throw new BitcensusError(
      `This user could not read the snapshot: the node runs as user ${writer}, and keeps its files to itself. ` +
        `${ACCESS_REMEDY}: setfacl -m u:${writer}:rwx,d:u:${Deno.uid()}:r ${folder}`,
    );
  }
  const free = freeBytes(folder);
  if (free - neededBytes < minFreeBytes) {
    throw new BitcensusError(
      `${folder} has ${gigabytes(free)} free, and the snapshot needs about ${gigabytes(neededBytes)} beside the ` +
        `${gigabytes(minFreeBytes)} of --min-free. Make room, or name another --snapshot-dir`,
    );
  }
}
