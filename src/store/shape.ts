/** Compares the tables that a store has with their declarations. */
import { BitcensusError } from "../base/errors.ts";
import type { Table } from "./declaration.ts";

/** Describes a column as the database reports it. */
export interface FoundColumn {
  readonly name: string;
  readonly type: string;
  /** An insert that leaves this column out would fail. */
  readonly required: boolean;
}

/** Describes a column as its declaration requires it. */
export interface ExpectedColumn {
  readonly name: string;
  readonly type: string;
  /** A migration adds this column to a table that lacks it. */
  readonly added: boolean;
}

/**
 * Lists the tables and columns that no job has created yet. An absent table reads as empty, a pending column as null.
 */
export interface MissingSchema {
  readonly absent: readonly Table[];
  readonly pending: ReadonlyMap<Table, readonly string[]>;
}

/** One table is unusable, and the rest of the store may be fine. */
export class TableError extends BitcensusError {
  /** Gives the cause and the remedy without the store's host and user, so that a public page may show it. */
  readonly reason: string;

  constructor(description: string, reason: string) {
    super(`Cannot use ${description}: ${reason}`);
    this.reason = reason;
  }
}

export function shapeMismatchError(description: string, table: string, problems: readonly string[]): TableError {
  return new TableError(
    description,
    `its table ${table} has another shape (${problems.join("; ")}). ` +
      "It is untouched. Rename it, or run beside it with --db-schema",
  );
}

/** Throws unless the table can be used. Returns the names of the columns that a migration has yet to add. */
export function checkShape(
  description: string,
  { table, expected, found }: { table: string; expected: readonly ExpectedColumn[]; found: readonly FoundColumn[] },
): string[] {
  const problems = found.filter(({ name, required }) => required && !expected.some((column) => column.name === name))
    .map(({ name }) => `${name} is unknown and needs a value`);
  const pending: string[] = [];
  for (const { name, type, added } of expected) {
    const foundType = found.find((column) => column.name === name)?.type;
    if (foundType === undefined && added) pending.push(name);
    else if (foundType === undefined) problems.push(`${name} is missing`);
    else if (foundType !== type) problems.push(`${name} is ${foundType}, not ${type}`);
  }
  if (problems.length > 0) throw shapeMismatchError(description, table, problems);
  return pending;
}
