/** A route of the API is one declaration, from which come its handler and its part of /openapi.json. */
import * as z from "zod";
import { type Column, type Table, visibleColumns } from "../../store/declaration.ts";
import type { Parameters, Values } from "../parameters.ts";
import type { Services } from "../services.ts";
import { camelCase } from "./camel_case.ts";

export interface Asked<Declared extends Parameters> {
  readonly query: Values<Declared>;
  /** The path's variable part, decoded. */
  readonly subject: string;
  readonly request: Request;
  /** Where the client reaches the site, with no final slash. */
  base(): string;
}

/** A `lookup` reads a few rows, and `small` ones a page's worth. A `large` one may read a whole roster or series. */
export type Cost = "lookup" | "small" | "large" | "wallet";

export interface Route<Declared extends Parameters = Parameters> {
  /** Names the method in a generated client. */
  readonly id: string;
  /** It has at most one variable part, such as `{address}`. */
  readonly path: string;
  readonly summary: string;
  readonly query: Declared;
  /** Whether to pass over a parameter that is not declared. By default it is refused. */
  ignores?(name: string): boolean;
  /** Makes it a POST. */
  readonly body?: z.ZodType;
  /** A schema of JSON, or another media type. */
  readonly reply: z.ZodType | string;
  /** Its reply needs the slower encoder. */
  readonly hasBigInts?: true;
  /** It decides where the request waits and runs. The default is `large`. */
  readonly cost?: Cost;
  /** It runs through `Services.heavy`, which has a longer deadline. */
  readonly isHeavy?: true;
  /** The reply is kept for as long as this stays the same. It is not kept if this is undefined. */
  version?(asked: Asked<Declared>, services: Services): Promise<string | undefined>;
  answer(asked: Asked<Declared>, services: Services): Promise<object | string>;
}

export function declareRoute<Declared extends Parameters>(route: Route<Declared>): Route {
  return route as unknown as Route;
}

export const IGNORES_UNKNOWN = { ignores: (): boolean => true };

/** Not `z.int()`, which stops at 2^53. */
export const WHOLE: z.ZodNumber = z.number().meta({ type: "integer" });
export const TIME: z.ZodType = z.iso.datetime();
export const NEXT_CURSOR: z.ZodType = z.string().nullable().describe("null on the last page");
export const UNREADABLE: z.ZodType = z.record(z.string(), z.string()).optional().describe("why a part is missing");

function schemaOfColumn({ type, nullable, about }: Column): z.ZodType {
  const schemas = { text: z.string(), float: z.number(), boolean: z.boolean(), time: TIME, date: z.iso.date() };
  const schema: z.ZodType = type === "json" ? z.looseObject({}) : schemas[type as keyof typeof schemas] ?? WHOLE;
  return (nullable ? schema.nullable() : schema).meta({ description: about });
}

export function shapeOf(table: Table, { camel = false, without = [] as string[] } = {}): Record<string, z.ZodType> {
  const columns = visibleColumns(table).filter(([name]) => !without.includes(name));
  return Object.fromEntries(columns.map(([name, column]) => [camel ? camelCase(name) : name, schemaOfColumn(column)]));
}
