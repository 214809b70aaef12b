/** Checks up front for what a network share or a FAT disk would otherwise refuse only at the end of a long job. */
import { statfsSync } from "node:fs";
import { join } from "node:path";
import { BitcensusError } from "../base/errors.ts";
import { nearestExisting, removeIfPresent } from "../base/files.ts";
import { reasonOf } from "../base/system_errors.ts";
import { SqliteFile } from "./sqlite_file.ts";

const FAT = { type: 0x4d44, fileBytesMax: 2 ** 32 - 1 };

/** Runs `attempt` in a temporary folder on the same disk as `folder`, which need not exist yet. */
function probe(folder: string, what: string, remedy: string, attempt: (path: string) => void): void {
  const scratch = Deno.makeTempDirSync({ dir: nearestExisting(folder), prefix: ".bitcensus-probe-" });
  try {
    attempt(join(scratch, "file"));
  } catch (cause) {
    throw new BitcensusError(
      `The disk of ${folder} refuses ${what} (${reasonOf((cause as Error).cause ?? cause)}). ${remedy}`,
      { cause },
    );
  } finally {
    removeIfPresent(scratch);
  }
}

export function checkLocksWork(folder: string): void {
  probe(folder, "the locks that SQLite and the jobs need", "Name a --data-dir on a local disk", (path) => {
    using lock = Deno.createSync(`${path}.lock`);
    lock.tryLockSync(true);
    using file = new SqliteFile(path);
    file.exec("CREATE TABLE probe (id)");
  });
}

export function checkLinksWork(folder: string): void {
  const remedy = "Put the store on another disk, such as an ext4 one, with --db sqlite:PATH or --data-dir";
  probe(folder, "the symbolic link that publishes an index", remedy, (path) => {
    Deno.symlinkSync("target", `${path}-link`);
    Deno.renameSync(`${path}-link`, path);
  });
}

/** Throws if the disk cannot hold a file this large. `flag` is the option that sets the folder, for the message. */
export function checkFileFits(folder: string, bytes: number, flag: string): void {
  if (bytes <= FAT.fileBytesMax || statfsSync(nearestExisting(folder)).type !== FAT.type) return;
  throw new BitcensusError(`${folder} is on a FAT disk, which holds no file over 4 GB. Name another ${flag}`);
}
