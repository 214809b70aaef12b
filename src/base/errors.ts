/** A failure that the operator can act on: its message names the cause and the remedy. */
export class BitcensusError extends Error {
  override name = "BitcensusError";
}

/** An option, variable or argument that cannot be used as given. */
export class UsageError extends BitcensusError {
  override name = "UsageError";
}

/** Another process runs this job in the same data folder. */
export class LockHeldError extends BitcensusError {
  override name = "LockHeldError";
}

/** The store could not be reached, or dropped the connection: the same work may succeed later. */
export class StoreUnavailableError extends BitcensusError {
  override name = "StoreUnavailableError";
}

/** Binary data is malformed. Decoders throw no other error. */
export class DecodeError extends BitcensusError {
  override name = "DecodeError";
}

/** A job that ran to its end and has a summary to show, but must not count as a success. */
export class FailedRunError<Summary extends object = object> extends BitcensusError {
  override name = "FailedRunError";
  readonly summary: Summary;

  constructor(message: string, summary: Summary) {
    super(message);
    this.summary = summary;
  }
}

/** `text` may name paths, hosts and users. `publicText` names none, since anyone may see a page. */
export interface Problem {
  readonly text: string;
  readonly publicText: string;
}

export const publicProblem = (text: string): Problem => ({ text, publicText: text });

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Returns the code that the OS or a driver put on an error, such as `ECONNREFUSED`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : undefined;
}

/** A clean-up that fails after a failure must not hide the first one. */
export function rootError(error: unknown): unknown {
  return error instanceof SuppressedError ? rootError(error.suppressed) : error;
}
