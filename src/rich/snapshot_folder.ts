import { join } from "node:path";
import { BitcensusError, messageOf } from "../base/errors.ts";
import { freeBytes, removeIfPresent, statIfVisible } from "../base/files.ts";
import { gigabytes, shellWord } from "../base/text.ts";
import { traverseAclCommands } from "../node/access_remedy.ts";
import { checkFileFits } from "../state/disk_probe.ts";

export const ACCESS_REMEDY = "Run as the node's user, or give the folder a default ACL that lets this user read";

/** Returns true if others can read a file made with Core's umask of 0077, which needs a default ACL on the folder. */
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

function unwritableError(folder: string, cause: unknown): BitcensusError {
  return new BitcensusError(`Cannot write in ${folder}: ${messageOf(cause)}. Name another --snapshot-dir`, { cause });
}

/** Throws unless this user could read and remove what the node writes in the folder, which need not exist yet. */
export function checkSnapshotAccess(folder: string, nodeUid: number | undefined): void {
  const found = statIfVisible(folder);
  let isShared: boolean;
  try {
    isShared = found !== undefined && newFilesAreShared(folder);
  } catch (cause) {
    throw unwritableError(folder, cause);
  }
  // If the node's user is unknown and only the folder's owner may write there, assume that the owner is the node.
  const writerUid = nodeUid ?? (found && (found.mode! & 0o022) === 0 ? found.uid : undefined) ?? Deno.uid();
  if (isShared || writerUid === Deno.uid() || Deno.uid() === 0) return;
  const commands = [
    `mkdir -p ${shellWord(folder)}`,
    `setfacl -m u:${writerUid}:rwx,d:u:${Deno.uid()}:r ${shellWord(folder)}`,
    ...traverseAclCommands(writerUid!, folder),
  ];
  throw new BitcensusError(
    `This user could not read the snapshot: the node runs as user ${writerUid}, and keeps its files to itself. ` +
      `Run as the node's user, or share the folder, as this user: ${commands.join(" && ")}`,
  );
}

/** Makes the folder, and throws unless a snapshot fits there and could be read. */
export function checkSnapshotFolder(
  folder: string,
  { nodeUid, neededBytes, minFreeBytes }: { nodeUid: number | undefined; neededBytes: number; minFreeBytes: number },
): void {
  try {
    Deno.mkdirSync(folder, { recursive: true });
  } catch (cause) {
    throw unwritableError(folder, cause);
  }
  checkSnapshotAccess(folder, nodeUid);
  checkFileFits(folder, neededBytes, "--snapshot-dir");
  const free = freeBytes(folder);
  if (free - neededBytes < minFreeBytes) {
    throw new BitcensusError(
      `${folder} has ${gigabytes(free)} free, and the snapshot needs about ${gigabytes(neededBytes)} beside the ` +
        `${gigabytes(minFreeBytes)} of --min-free. Make room, or name another --snapshot-dir`,
    );
  }
}
