/** Ties an error to the field that caused it, so that the page can keep its form and show the message there. */
import { UsageError } from "../base/errors.ts";
import { NotRecordedError } from "../queries/nodes/past_roster.ts";
import { CursorExpiredError } from "../queries/paging.ts";

export class FieldError extends UsageError {
  readonly field: string;
  /** This is the nearest value of the field that works. */
  readonly nearest: string | undefined;

  constructor(field: string, message: string, { nearest, cause }: { nearest?: string; cause?: unknown } = {}) {
    super(message, { cause });
    this.field = field;
    this.nearest = nearest;
  }
}

const isMistake = (error: unknown): error is Error =>
  [UsageError, NotRecordedError, CursorExpiredError].some((kind) => error instanceof kind) &&
  !(error instanceof FieldError);

/** Runs `work`, and blames `field` if that refuses its input or finds no record for it. */
export async function inField<T>(
  field: string,
  work: () => T | Promise<T>,
  findNearest?: () => string | undefined | Promise<string | undefined>,
): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    if (!isMistake(cause)) throw cause;
    throw new FieldError(field, cause.message, { cause, nearest: await findNearest?.() });
  }
}
