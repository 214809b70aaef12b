import { join } from "node:path";
import commonSql from "../../schema/state/common.sql" with { type: "text" };
import { BitcensusError, LockHeldError } from "../base/errors.ts";
import { statIfPresent, statIfVisible } from "../base/files.ts";
import { reasonOf } from "../base/system_errors.ts";
import { SqliteFile } from "./sqlite_file.ts";

/** A starting job waits this long for `lockHolder` in another process to release its brief shared lock. */
const SHARED_LOCK_WAIT_MS = 2000;

/** Gives a job's name, and the SQL that takes its state file from each `user_version` to the next. */
export interface StateFormat {
  readonly job: string;
  readonly migrations: readonly string[];
}

export interface LockHolder {
  readonly pid: number;
  readonly host: string;
  readonly activity: string;
  readonly since: string;
}

function versionOf(file: SqliteFile, format: StateFormat): number {
  const version = file.get<{ user_version: number }>("PRAGMA user_version")!.user_version;
  if (version > format.migrations.length) {
    throw new BitcensusError(
      `Cannot open ${file.path}: a newer bitcensus wrote it (format ${version}; this one reads up to ` +
        `${format.migrations.length}). Upgrade bitcensus, or use another --data-dir`,
    );
  }
  return version;
}

function migrate(file: SqliteFile, format: StateFormat): void {
  for (let version = versionOf(file, format); version < format.migrations.length; version++) {
    file.transaction(() => {
      if (version === 0) file.exec(commonSql);
      file.exec(format.migrations[version]!);
      file.exec(`PRAGMA user_version = ${version + 1}`);
    });
  }
}

/** Reads a job's state without taking its lock, so the job may be running. Returns undefined if it has no state yet. */
export function peekState<T>(
  folder: string,
  format: StateFormat,
  read: (file: SqliteFile, version: number) => T,
): T | undefined {
  const path = join(folder, `${format.job}.sqlite`);
  if (statIfVisible(path) === undefined) return undefined;
  using file = new SqliteFile(path, { readOnly: true });
  const version = versionOf(file, format);
  return version === 0 ? undefined : read(file, version);
}

function recordedHolder(folder: string, format: StateFormat): LockHolder | undefined {
  return peekState(folder, format, (file) => file.get<LockHolder>("SELECT pid, host, activity, since FROM lock"));
}

/** Returns the process that is running the job, if any. It changes no file, and cannot make a starting job fail. */
export function lockHolder(folder: string, format: StateFormat): Partial<LockHolder> | undefined {
  const path = join(folder, `${format.job}.lock`);
  if (statIfPresent(path) === undefined) return undefined;
  using lock = Deno.openSync(path);
  return lock.tryLockSync(false) ? undefined : recordedHolder(folder, format) ?? {};
}

/** Takes the exclusive lock. Returns false if a job holds it. */
function lockExclusively(lock: Deno.FsFile): boolean {
  const deadlineMs = performance.now() + SHARED_LOCK_WAIT_MS;
  while (!lock.tryLockSync(true)) {
    // If a shared lock is available, the holder is only `lockHolder` and not a job, so the loop tries again.
    if (performance.now() > deadlineMs || !lock.tryLockSync(false)) return false;
    lock.unlockSync();
  }
  return true;
}

function takeLock(folder: string, format: StateFormat): Deno.FsFile {
  let lock: Deno.FsFile;
  try {
    Deno.mkdirSync(folder, { recursive: true });
    lock = Deno.openSync(join(folder, `${format.job}.lock`), { create: true, write: true });
    if (lockExclusively(lock)) return lock;
  } catch (cause) {
    const remedy = "Name a writable --data-dir on a local disk";
    throw new BitcensusError(`Cannot write in ${folder}: ${reasonOf(cause)}. ${remedy}`, { cause });
  }
  lock.close();
  const holder = recordedHolder(folder, format);
  const who = holder === undefined
    ? "a process that is just starting"
    : `process ${holder.pid} on ${holder.host} (${holder.activity}, since ${holder.since})`;
  throw new LockHeldError(`Cannot start ${format.job}: ${who} holds its lock in ${folder}. Wait for it, or stop it`);
}

/** Locks and migrates a job's state. The OS frees the lock when the process dies, so a crash never leaves it stuck. */
export class JobState implements Disposable {
  readonly folder: string;
  readonly file: SqliteFile;
  readonly #resources: DisposableStack;

  constructor(folder: string, format: StateFormat, activity: string) {
    this.folder = folder;
    using resources = new DisposableStack();
    const lock = resources.use(takeLock(folder, format));
    // Closing is not enough, because a child process that is just starting has a copy of the descriptor.
    resources.defer(() => lock.unlockSync());
    this.file = resources.use(new SqliteFile(join(folder, `${format.job}.sqlite`)));
    migrate(this.file, format);
    const since = new Date().toISOString();
    this.file.run("REPLACE INTO lock VALUES (1, ?, ?, ?, ?)", Deno.pid, Deno.hostname(), activity, since);
    this.#resources = resources.move();
  }

  /** The `lock` row is not deleted, because it is only read while the OS lock is held. */
  [Symbol.dispose](): void {
    this.#resources.dispose();
  }
}
