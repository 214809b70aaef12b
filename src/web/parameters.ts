/** A request's parameters. One declaration checks each, and describes it in /openapi.json. */
import * as z from "zod";
import { UsageError } from "../base/errors.ts";
import { grouped, quoted } from "../base/text.ts";

const TEXT_LENGTH_MAX = 256;

export interface Parameter<Value = unknown> {
  readonly schema: z.ZodType<Value>;
  /** Completes "It must be". */
  readonly expected: string;
  readonly about: string;
}

export type Parameters = Readonly<Record<string, Parameter>>;
export type Values<Declared extends Parameters> = {
  readonly [Name in keyof Declared]: Declared[Name] extends Parameter<infer Value> ? Value : never;
};

export function text(about: string, form?: { pattern: RegExp; expected: string }): Parameter<string | undefined> {
  const schema = z.string().min(1).max(TEXT_LENGTH_MAX);
  return {
    schema: (form ? schema.regex(form.pattern) : schema).optional(),
    expected: form?.expected ?? `1 to ${TEXT_LENGTH_MAX} characters`,
    about,
  };
}

export function choice<const Choice extends string>(
  about: string,
  choices: readonly Choice[],
): Parameter<Choice | undefined> {
  return { schema: z.enum(choices).optional(), expected: `one of ${choices.join(", ")}`, about };
}

export function toggle(about: string): Parameter<boolean | undefined> {
  const schema = z.stringbool({ truthy: ["true"], falsy: ["false"] }).optional();
  return { schema, expected: "true or false", about };
}

export function integer<Fallback extends number | undefined = undefined>(
  about: string,
  { min = 0, max = 2 ** 31, fallback }: { min?: number; max?: number; fallback?: Fallback } = {},
): Parameter<number | NoInfer<Fallback>> {
  const schema = z.string().regex(/^\d+$/).transform(Number).pipe(z.int().min(min).max(max));
  return {
    schema: (fallback === undefined ? schema.optional() : schema.default(fallback)) as z.ZodType<number | Fallback>,
    expected: `a whole number from ${min} to ${grouped(max)}`,
    about,
  };
}

/** An unknown parameter is refused, or a misspelt filter would silently match every row. */
export function valuesOf<Declared extends Parameters>(
  declared: Declared,
  given: Iterable<readonly [name: string, value: string]>,
): Values<Declared> {
  const [texts, values] = [new Map<string, string>(), {} as Record<string, unknown>];
  for (const [name, value] of given) {
    if (!Object.hasOwn(declared, name)) {
      throw new UsageError(`There is no parameter ${quoted(name)}. There are: ${Object.keys(declared).join(", ")}`);
    }
    if (texts.has(name)) throw new UsageError(`${name} is given twice`);
    texts.set(name, value);
  }
  for (const [name, { schema, expected }] of Object.entries(declared)) {
    const { success, data } = schema.safeParse(texts.get(name));
    if (!success) throw new UsageError(`${name} must be ${expected}, not ${quoted(texts.get(name)!)}`);
    values[name] = data;
  }
  return values as Values<Declared>;
}

export const CURSOR = text("the `nextCursor` of the page before, with the same other parameters");
export const PAGING = {
  limit: integer("the most rows to give", { min: 1, max: 1000, fallback: 100 }),
  offset: integer("how many rows to skip"),
  cursor: CURSOR,
};
export const AT = text("a height, a UTC date (its end) or a time");
export const PERIOD = {
  from: text("the first day, as YYYY, YYYY-MM or YYYY-MM-DD in UTC"),
  to: text("the last day; a year or a month means its end"),
};
