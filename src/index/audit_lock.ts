import { join } from "node:path";
import type { Clock } from "../base/clock.ts";

const POLL_MS = 20;

/** It is not the job's own lock, because a running follower never releases that. */
function openLock(folder: string): Deno.FsFile {
  Deno.mkdirSync(folder, { recursive: true });
  return Deno.openSync(join(folder, "index-audit.lock"), { create: true, write: true });
}

/** Keeps this data folder's follower, and any other audit, waiting until disposed. */
export async function pauseFollower(
  folder: string,
  { clock, signal }: { clock: Clock; signal: AbortSignal },
): Promise<Disposable> {
  using resources = new DisposableStack();
  const file = resources.use(openLock(folder));
  while (!file.tryLockSync(true)) await clock.sleep(POLL_MS, signal);
  return resources.move();
}

/** A shared lock that a follower holds for one step. Undefined while an audit has the lock. */
export function lockForStep(folder: string): Disposable | undefined {
  const file = openLock(folder);
  if (file.tryLockSync(false)) return file;
  file.close();
  return undefined;
}
