import { NEVER, withTimeout } from "../base/abort.ts";
import { silentReporter } from "../base/reporter.ts";
import { LookupBatches } from "../queries/addresses/lookup_batches.ts";
import type { QuestionContext } from "../queries/context.ts";
import type { IndexReader } from "../queries/index/reader.ts";
import { SERVER_LIMITS } from "../queries/limits.ts";

export const TIMEOUT_MS = { store: 20_000, slow: 120_000 };

/** Routes and pages answer from these. The reporter gets the causes of errors, which clients are not told. */
export interface Services extends QuestionContext {
  /** Runs a question that derives keys or reads blocks. */
  runSlowQuery<T>(work: (context: QuestionContext) => Promise<T>): Promise<T>;
}

/** `slowIndex` has connections of its own, so that other requests do not wait for the slow ones. */
export function servicesOf(local: QuestionContext, slowIndex: IndexReader): Services {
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
    runSlowQuery: (work) =>
      withTimeout(TIMEOUT_MS.slow, NEVER, (signal) => work({ ...context, index: slowIndex, signal })),
  };
}
