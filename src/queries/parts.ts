/** The results come from separate tables, so one that cannot be read must not hide the others. */
import { BitcensusError, StoreUnavailableError, UsageError } from "../base/errors.ts";
import { TableError } from "../store/shape.ts";

export type PartName = "census" | "index" | "coins" | "heartbeats";

export class PartFailures {
  readonly errors = new Map<PartName, BitcensusError>();
  readonly #tried = new Set<PartName>();

  /** Undefined if the part fails. An outage of the whole store is thrown, and so is bad input. */
  async read<T>(part: PartName, work: () => Promise<T>): Promise<T | undefined> {
    this.#tried.add(part);
    try {
      return await work();
    } catch (error) {
      const isElsewhere = error instanceof StoreUnavailableError || error instanceof UsageError;
      if (!(error instanceof BitcensusError) || isElsewhere) throw error;
      this.errors.set(part, error);
      return undefined;
    }
  }

  /** Throws if every part failed and no failure was about a single table: then the store itself is at fault. */
  throwIfAllFailed(): void {
    const errors = [...this.errors.values()];
    if (
      errors.length > 0 && errors.length === this.#tried.size && !errors.some((error) => error instanceof TableError)
    ) throw errors[0];
  }

  /** Why a part failed, in words that name no host or user. */
  publicReason(part: PartName): string | undefined {
    const error = this.errors.get(part);
    return error &&
      (error instanceof TableError ? error.reason : "its tables cannot be read. `bitcensus status` has the cause");
  }

  publicReasons(): Partial<Record<PartName, string>> {
    return Object.fromEntries([...this.errors.keys()].map((part) => [part, this.publicReason(part)]));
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
}
