/** Decides what a client is told when its request fails. */
import { BitcensusError, messageOf, UsageError } from "../base/errors.ts";
import { BusyError } from "../base/queue.ts";
import { withoutKeys } from "../bitcoin/pasted.ts";
import { outlookOf } from "../ops/status_words.ts";
import { NodeNeededError } from "../queries/wallets/scan.ts";
import { NotRecordedError } from "../queries/nodes/past_roster.ts";
import { CursorExpiredError } from "../queries/paging.ts";
import { NotPublishedError } from "../queries/parts.ts";
import { PoolsFileError } from "../queries/pools_file.ts";
import { TableError } from "../store/shape.ts";
import type { Services } from "./services.ts";
import { SlowUploadError } from "./transfers.ts";

export interface Failure {
  readonly status: number;
  readonly message: string;
  /** This is true if the same request may succeed in a moment. */
  readonly isTransient?: boolean;
}

const IN_LOG = "The server's log has the cause";

export const isTimeout = (error: unknown): boolean => error instanceof DOMException && error.name === "TimeoutError";

export async function failureOf(
  error: unknown,
  { reporter, recentStatus }: Pick<Services, "reporter" | "recentStatus">,
): Promise<Failure> {
  if (error instanceof SlowUploadError) return { status: 408, message: error.message };
  if (error instanceof UsageError) return { status: 400, message: withoutKeys(error.message) };
  if (error instanceof NotRecordedError) return { status: 404, message: error.message };
  if (error instanceof CursorExpiredError) return { status: 410, message: error.message };
  if (error instanceof BusyError) return { status: 429, message: error.message, isTransient: true };
  // This is not a 404, which a client could take for an address that was never used.
  if (error instanceof NotPublishedError) {
    return { status: 503, message: error.withOutlook(outlookOf(error, await recentStatus())?.text).message };
  }
  const timedOut = isTimeout(error);
  const isBug = !timedOut && !(error instanceof BitcensusError);
  // The cause may name the store's host and user, so it goes to the log and not to the client.
  reporter.note(withoutKeys(isBug ? `A bug: ${(error as Error).stack ?? error}` : messageOf(error)));
  if (isBug) return { status: 500, message: `This is a bug in bitcensus. ${IN_LOG}` };
  if (error instanceof NodeNeededError) {
    return { status: 503, message: `Listing transactions or coins needs the node, and it cannot be read. ${IN_LOG}` };
  }
  if (error instanceof PoolsFileError) return { status: 503, message: `The list of pools cannot be read. ${IN_LOG}` };
  if (error instanceof TableError) return { status: 503, message: `The store cannot be read: ${error.reason}` };
  const message = timedOut ? `The store gave ${messageOf(error)}` : `The store cannot be read. ${IN_LOG}`;
  return { status: 503, message, isTransient: true };
}
