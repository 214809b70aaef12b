/** Reads the user's list of mining pools when it is needed, and again once its file has changed. */
import { VersionedCache } from "../base/cache.ts";
import { BitcensusError, UsageError } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { fileError } from "../base/system_errors.ts";
import { readText } from "../base/text.ts";
import { PoolList } from "../bitcoin/pools.ts";

const WHAT = "list of pools";
/** mempool's list has about 30,000 bytes. */
const FILE_BYTES_MAX = 1_000_000;

export class PoolsFileError extends BitcensusError {}

export function readPoolsFile(path: string): PoolList {
  try {
    return new PoolList(readText(path, WHAT, FILE_BYTES_MAX));
  } catch (cause) {
    const { message } = cause instanceof BitcensusError ? cause : fileError(`read the ${WHAT}`, path, cause);
    throw new PoolsFileError(message, { cause });
  }
}

export class PoolsFile {
  /** The path is undefined if the user has named no list. */
  readonly path: string | undefined;
  readonly #lists = new VersionedCache<PoolList>({ count: 1 });

  constructor(path: string | undefined) {
    this.path = path;
  }

  version(): string {
    const info = this.path === undefined ? undefined : statIfVisible(this.path);
    return `${info?.ino} ${info?.size} ${info?.mtime?.getTime()}`;
  }

  async open(): Promise<PoolList> {
    const { path } = this;
    if (path === undefined) {
      throw new UsageError(
        "No list of pools was given. Name mempool's pools-v2.json, or one like it, with --pools-file",
      );
    }
    return await this.#lists.get(path, this.version(), () => Promise.try(readPoolsFile, path));
  }
}
