import { NEVER, withTimeout } from "../base/abort.ts";
import { VersionedCache } from "../base/cache.ts";
import { silentReporter } from "../base/reporter.ts";
import type { StateFolders } from "../ops/activity.ts";
import { readStatus, type Status } from "../ops/status.ts";
import { LookupBatches } from "../queries/addresses/lookup_batches.ts";
import type { QuestionContext } from "../queries/context.ts";
import type { IndexReader } from "../queries/index/reader.ts";
import { SERVER_LIMITS } from "../queries/limits.ts";

export const TIMEOUT_MS = { store: 20_000, slow: 120_000 };
const STATUS_AGE_MS = 1000;
/** A node that hangs delays the status by seconds, and a page does not wait that long for its warnings. */
const STATUS_WAIT_MS = 250;

/** Routes and pages answer from these. The reporter gets the causes of errors, which clients are not told. */
export interface Services extends QuestionContext {
  /** Runs a question that derives keys or reads blocks. */
  runSlowQuery<T>(work: (context: QuestionContext) => Promise<T>): Promise<T>;
  /** The status names no path, host or user. */
  status(): Promise<Status>;
  /** Gives the status or, if that is slow to come, the one before it. */
  recentStatus(): Promise<Status>;
}

function statusServices(context: QuestionContext, folders: StateFolders): Pick<Services, "status" | "recentStatus"> {
  const cache = new VersionedCache<Status>({ count: 1, ageMs: STATUS_AGE_MS });
  let last: Status | undefined;
  const status = (): Promise<Status> =>
    cache.get("status", "", async () => {
      last = (await readStatus(context, { folders, isLenient: true, isPublic: true })).status;
      return last;
    });
  const recentStatus = (): Promise<Status> =>
    last === undefined ? status() : withTimeout(STATUS_WAIT_MS, NEVER, status).catch(() => last!);
  return { status, recentStatus };
}

/** `slowIndex` has connections of its own, so that other requests do not wait for the slow ones. */
export function servicesOf(local: QuestionContext, slowIndex: IndexReader, folders: StateFolders): Services {
  const batches = new LookupBatches(local.index, TIMEOUT_MS.store);
  let lastNote = "";
  const noteOnce = (text: string): void => {
    if (text !== lastNote) local.reporter.note(text);
    lastNote = text;
  };
  const context: QuestionContext = {
    ...local,
    limits: SERVER_LIMITS,
    reporter: { ...silentReporter, note: noteOnce },
    lookUp: (address, at) => at === undefined ? batches.totalsOf(address) : local.lookUp(address, at),
  };
  return {
    ...context,
    ...statusServices(context, folders),
    runSlowQuery: (work) =>
      withTimeout(TIMEOUT_MS.slow, NEVER, (signal) => work({ ...context, index: slowIndex, signal })),
  };
}
