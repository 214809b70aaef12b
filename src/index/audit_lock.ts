import { join } from "node:path";
import type { Clock } from "../base/clock.ts";

const POLL_MS = 20;

/** An audit needs a lock file of its own, because a running follower never releases the job's lock. */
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

/** Takes the shared lock that a follower holds for one step. Returns undefined while an audit has the lock. */
export function lockForStep(folder: string): Disposable | undefined {
  const file = openLock(folder);
  if (file.tryLockSync(false)) return file;
  file.close();
  return undefined;
}
