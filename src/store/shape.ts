/** Compares the tables that a store has with their declarations. */
import { BitcensusError } from "../base/errors.ts";
import type { Table } from "./declaration.ts";

/** A column as the engine reports it. */
export interface FoundColumn {
  readonly name: string;
  readonly type: string;
  /** An insert that leaves it out would fail. */
  readonly required: boolean;
}

/** A column as the engine should have it. */
export interface ExpectedColumn {
  readonly name: string;
  readonly type: string;
  /** A migration adds it to a table that lacks it. */
  readonly added: boolean;
}

/** What a store has yet to be given by a job. An absent table reads as empty, and a pending column as null. */
export interface Lacking {
  readonly absent: readonly Table[];
  readonly pending: ReadonlyMap<Table, readonly string[]>;
}

/** One table is unusable, and the rest of the store may be fine. */
export class TableError extends BitcensusError {
  /** The cause and the remedy, without the store's host and user, so that a public page may show it. */
  readonly reason: string;

  constructor(description: string, reason: string) {
    super(`Cannot use ${description}: ${reason}`);
    this.reason = reason;
  }
}

export function otherShapeError(description: string, table: string, problems: readonly string[]): TableError {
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
  if (problems.length > 0) throw otherShapeError(description, table, problems);
  return pending;
}
