import { join } from "node:path";
import type { Clock } from "../base/clock.ts";

const POLL_MS = 20;

/** Apart from the job's lock, which a running follower never lets go. */
function openHold(folder: string): Deno.FsFile {
  Deno.mkdirSync(folder, { recursive: true });
  return Deno.openSync(join(folder, "index-audit.lock"), { create: true, write: true });
}

/** Keeps this data folder's follower, and any other audit, waiting until disposed. */
export async function holdFollower(
  folder: string,
  { clock, signal }: { clock: Clock; signal: AbortSignal },
): Promise<Disposable> {
  using resources = new DisposableStack();
  const file = resources.use(openHold(folder));
  while (!file.tryLockSync(true)) await clock.sleep(POLL_MS, signal);
  return resources.move();
}

/** A follower's leave to take one step. Undefined while an audit reads. */
export function followerTurn(folder: string): Disposable | undefined {
  const file = openHold(folder);
  if (file.tryLockSync(false)) return file;
  file.close();
  return undefined;
}
