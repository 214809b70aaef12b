/** Provides the building blocks of the questions' output schemas. */
import * as z from "zod";
import { type Column, type RowOf, type Table, visibleColumns } from "../store/declaration.ts";

/** `z.int()` would say that the number is below 2^53. */
export const INTEGER = z.number().meta({ type: "integer" });
export const BIGINT = z.bigint();
export const INT128 = z.bigint().describe("it may pass 2^63");
export const TIME = z.iso.datetime();
export const UNREADABLE = z.record(z.string(), z.string()).optional().describe("by part, why it could not be read");

export interface ObjectNames {
  /** Names the object in /openapi.json. */
  readonly id: string;
  /**
   * Gives the API's name for each key that changes by more than its case. `a.b` nests the key, and null leaves it out.
   */
  readonly apiKeys?: Readonly<Record<string, string | null>>;
}

export const OBJECT_NAMES = new WeakMap<z.ZodType, ObjectNames>();

export function namedObject<Shape extends z.ZodRawShape>(
  id: string,
  shape: Shape,
  apiKeys?: ObjectNames["apiKeys"],
): z.ZodObject<Shape> {
  const schema = z.object(shape);
  OBJECT_NAMES.set(schema, { id, apiKeys });
  return schema;
}

export function listOf<Item extends z.ZodType>(item: Item): z.ZodReadonly<z.ZodArray<Item>> {
  return z.array(item).readonly();
}

const COLUMN_SCHEMAS: Readonly<Record<Column["type"], z.ZodType>> = {
  text: z.string(),
  json: z.string(),
  int: INTEGER,
  uint32: INTEGER,
  bigint: BIGINT,
  int128: INT128,
  float: z.number(),
  boolean: z.boolean(),
  time: TIME,
  date: z.iso.date(),
};

export function schemaOfColumn({ type, nullable, about }: Column): z.ZodType {
  const schema = nullable ? COLUMN_SCHEMAS[type].nullable() : COLUMN_SCHEMAS[type];
  return about === undefined ? schema : schema.describe(about);
}

type ShapeOf<Row> = { [Name in keyof Row]: z.ZodType<Row[Name]> };

/** Gives a schema for each of a table's columns, except those that are `omitted`. */
export function shapeOf<Declared extends Table, Omitted extends string = never>(
  table: Declared,
  ...omitted: Omitted[]
): ShapeOf<Omit<RowOf<Declared>, Omitted>> {
  const columns = visibleColumns(table).filter(([name]) => !omitted.includes(name as Omitted));
  const shape = Object.fromEntries(columns.map(([name, column]) => [name, schemaOfColumn(column)]));
  return shape as ShapeOf<Omit<RowOf<Declared>, Omitted>>;
}
