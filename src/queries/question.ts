/**
 * A question is declared once. Its command, library function, route, OpenAPI entry, table, CSV and paging all come from
 * the declaration.
 */
import type * as z from "zod";
import { UsageError } from "../base/errors.ts";
import type { Options, Values } from "../base/options.ts";
import type { Value } from "../store/declaration.ts";
import type { QuestionContext } from "./context.ts";
import { csvOfRecords, csvText } from "./export/csv.ts";
import type { PageRequest } from "./paging.ts";

/** A `lookup` reads a few rows, and a `small` request a page's worth. A `large` one may read a whole roster or series. */
export type Cost = "lookup" | "small" | "large" | "wallet";

export interface QuestionRoute {
  /** Names the method in a generated client. */
  readonly id: string;
  /** The path has at most one variable part, such as `{address}`, which is the question's subject. */
  readonly path: string;
  /** The API's description lists the route under this heading. */
  readonly group: string;
  readonly keys: "camelCase" | "snake_case";
  /** The cost decides in which queue a request waits. */
  readonly cost: Cost;
  /** Sets the API's default and largest `limit`. A terminal's table uses the same default. */
  readonly pageSize?: { readonly default?: number; readonly max: number };
}

/** Gives the rows of a file, of which the first has the columns' names. It is a method so that `Question` is a supertype. */
type CsvForm<Answer> = { rowsOf(answer: Answer): Value[][] }["rowsOf"];

/** Says what a table or a CSV file shows of an answer. Every value shown is a number, text, a boolean or null. */
export interface Display<Answer> {
  rows?(answer: Answer): readonly object[];
  /** A terminal's table has only these keys of the rows or, if there are none, of the figures. */
  readonly columns?: readonly string[];
  /** A CSV file has only these keys of the rows, and names them even if there is no row. */
  readonly csvColumns?: readonly string[];
  /** Holds the layouts that other programs import, by the name of their format. Each gives a whole list. */
  readonly csvForms?: Readonly<Record<string, CsvForm<Answer>>>;
  /** Gives the cursor of the rows that follow, if that is not the answer's `next_cursor`. */
  nextCursor?(answer: Answer): string | null;
  /** Gives the single figures, which a terminal lists after any rows. */
  figures?(answer: Answer): object;
  /** Gives sentences that say which block or run the answer holds for, and what it may lack. */
  notes?(answer: Answer): readonly (string | undefined)[];
}

export interface Question<Input extends Options = Options, Answer extends object = object, Subject = never> {
  /** Completes the sentence "It gives". */
  readonly summary: string;
  /** Holds the command's name and operand, and examples of its arguments. Several questions may share a command. */
  readonly command: { readonly usage: string; readonly examples: readonly string[] };
  readonly route: QuestionRoute;
  /** The command and the library take the options of the geo data, besides those of the store and the node. */
  readonly usesGeo?: true;
  /** They also take the list of mining pools. A server has its own, so that no request names a file. */
  readonly usesPools?: true;
  /** The question derives keys or reads blocks, so a server gives it longer, and store connections of its own. */
  readonly isSlow?: true;
  readonly input: Input;
  readonly output: z.ZodType<Answer>;
  readonly display: Display<NoInfer<Answer>>;
  answer(context: QuestionContext, input: Values<Input>, subject: Subject): Promise<NoInfer<Answer>>;
  /** A server caches an answer while this stays the same, and caches nothing if it is undefined. */
  version?(context: QuestionContext, subject: Subject): Promise<string | undefined>;
}

export function declareQuestion<Input extends Options, Answer extends object, Subject = undefined>(
  question: Question<Input, Answer, Subject>,
): Question<Input, Answer, Subject> {
  return question;
}

/** Returns null if the answer's rows are the last, or it has none. */
export function nextCursorOf<Answer extends object>({ nextCursor }: Display<Answer>, answer: Answer): string | null {
  return nextCursor ? nextCursor(answer) : (answer as { next_cursor?: string | null }).next_cursor ?? null;
}

export const csvFormatsOf = ({ csvForms = {} }: Display<never>): string[] => ["csv", ...Object.keys(csvForms)];

/** A program that imports a file cannot tell that it is only a page. */
export function refusePageOfForm(format: string | undefined, { limit, cursor }: PageRequest): void {
  const isForm = format !== undefined && !["table", "json", "csv"].includes(format);
  if (!isForm || limit === undefined && cursor === undefined) return;
  throw new UsageError(`A ${format} file holds the whole period, so it takes no limit or cursor`);
}

/** `format` is one of `csvFormatsOf(display)`. An answer that has no rows gives its figures. */
export function csvOf<Answer>(display: Display<Answer>, answer: Answer, format = "csv"): string {
  const { rows, figures, csvColumns, csvForms } = display;
  if (format !== "csv") return csvText(csvForms![format]!(answer));
  const records = (rows?.(answer) ?? [figures!(answer)]) as readonly Record<string, Value>[];
  if (csvColumns === undefined) return csvOfRecords(records);
  return csvText([csvColumns, ...records.map((record) => csvColumns.map((key) => record[key]!))]);
}
