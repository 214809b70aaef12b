/** The results come from separate tables, so one that cannot be read must not hide the others. */
import { BitcensusError, StoreUnavailableError, UsageError } from "../base/errors.ts";
import { TableError } from "../store/shape.ts";

export type PartName = "census" | "index" | "coins" | "heartbeats";

export class PartFailures {
  readonly errors = new Map<PartName, BitcensusError>();
  readonly #tried = new Set<PartName>();

  /** Returns undefined if the part fails. An outage of the whole store, or bad input, is thrown instead. */
  async read<T>(part: PartName, work: () => Promise<T>): Promise<T | undefined> {
    this.#tried.add(part);
    try {
      return await work();
    } catch (error) {
      const failsEveryPart = error instanceof StoreUnavailableError || error instanceof UsageError;
      if (!(error instanceof BitcensusError) || failsEveryPart) throw error;
      this.errors.set(part, error);
      return undefined;
    }
  }

  /** Throws if every part failed and no failure was about a single table: then the store itself is at fault. */
  throwIfAllFailed(): void {
    const errors = [...this.errors.values()];
    const allFailed = errors.length > 0 && errors.length === this.#tried.size;
    if (allFailed && !errors.some((error) => error instanceof TableError)) throw errors[0];
  }

  /** Says why a part failed, in words that name no host or user. */
  publicReason(part: PartName): string | undefined {
    const error = this.errors.get(part);
    return error &&
      (error instanceof TableError ? error.reason : "its tables cannot be read. For the cause, run: bitcensus status");
  }

  publicReasons(): Record<string, string> {
    return Object.fromEntries([...this.errors.keys()].map((part) => [part, this.publicReason(part)!]));
  }

  /** Gives the key `unreadable` of an answer, which is absent if every part could be read. */
  unreadable(): { unreadable?: Record<string, string> } {
    return this.errors.size === 0 ? {} : { unreadable: this.publicReasons() };
  }
}

export function emptiedTableError(table: string, command: string): TableError {
  return new TableError("the store", `${table} has lost the rows of the last run. Run: bitcensus ${command}`);
}

export class NotPublishedError extends BitcensusError {
  readonly what: string;
  readonly command: string;

  constructor(what: string, command: string) {
    super(`There is no ${what} yet. Run: bitcensus ${command}`);
    this.what = what;
    this.command = command;
  }

  /** Words the error for a result that a job is seeing to, so that nobody is told to start that job. */
  withOutlook(outlook: string | undefined): Error {
    if (outlook !== undefined) this.message = `There is no ${this.what} yet. ${outlook}`;
    return this;
  }
}

/** Resolves to undefined if the job that publishes what is read has yet to run. */
export function ifPublished<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error) => error instanceof NotPublishedError ? undefined : Promise.reject(error));
}
