/** Derives from an answer's schema both the API's JSON and the schema of that JSON, so that the two cannot differ. */
import * as z from "zod";
import { exactNumber } from "../../base/json.ts";
import type { QuestionRoute } from "../../queries/question.ts";
import { INT128, INTEGER, namedObject, OBJECT_NAMES } from "../../queries/schemas.ts";

type KeyCase = QuestionRoute["keys"];

export interface ReplyForm {
  readonly schema: z.ZodType;
  /** The result needs only `JSON.stringify`, which is far faster without a replacer. */
  encode(value: unknown): unknown;
}

interface Field extends ReplyForm {
  readonly name: string;
  /** Names the object that the field is nested in. That object is null if its first field is. */
  readonly parent?: string;
}

/** An object that several routes give must have one schema, to be one component of /openapi.json. */
const OBJECT_FORMS = { camelCase: new Map<z.ZodType, ReplyForm>(), snake_case: new Map<z.ZodType, ReplyForm>() };

const encodeScalar = (value: unknown): unknown => typeof value === "bigint" ? exactNumber(value) : value;

function recased(key: string, keys: KeyCase): string {
  const isCamel = keys === "camelCase" || key === "next_cursor";
  return isCamel ? key.replace(/_(.)/g, (_, letter) => letter.toUpperCase()) : key;
}

function schemaOfFields(fields: readonly Field[]): z.ZodObject {
  const shapeOf = (some: readonly Field[]): z.ZodRawShape =>
    Object.fromEntries(some.map((each) => [each.name, each.schema]));
  const shape = { ...shapeOf(fields.filter(({ parent }) => parent === undefined)) };
  for (const [parent, children] of Map.groupBy(fields, ({ parent }) => parent)) {
    if (parent === undefined) continue;
    const nested = z.object(shapeOf(children));
    shape[parent] = children[0]!.schema instanceof z.ZodNullable ? nested.nullable() : nested;
  }
  return z.object(shape);
}

function objectForm(schema: z.ZodObject, keys: KeyCase): ReplyForm {
  const { id, apiKeys = {} } = OBJECT_NAMES.get(schema) ?? {};
  const fields = new Map<string, Field>();
  for (const [key, value] of Object.entries(schema.shape)) {
    if (apiKeys[key] === null) continue;
    const [name, parent] = (apiKeys[key] ?? recased(key, keys)).split(".").reverse();
    fields.set(key, { ...replyForm(value, keys), name: name!, parent });
  }
  // Going backwards leaves each parent with the key of its first field.
  const firstKeys = new Map([...fields].reverse().map(([key, { parent }]) => [parent, key]));
  return {
    schema: schemaOfFields([...fields.values()]).meta({ id }),
    encode(value): object {
      const given = value as Record<string, unknown>;
      const encoded: Record<string, unknown> = {};
      // An item of a series has few of its schema's keys, so going through the value's own is far faster.
      for (const key in given) {
        const field = fields.get(key);
        if (field === undefined || given[key] === undefined) continue;
        const { name, parent, encode } = field;
        if (parent === undefined) encoded[name] = encode(given[key]);
        else if (given[firstKeys.get(parent)!] === null) encoded[parent] = null;
        else encoded[parent] = { ...encoded[parent] as object, [name]: encode(given[key]) };
      }
      return encoded;
    },
  };
}

function undescribedForm(schema: z.ZodType, keys: KeyCase): ReplyForm {
  // A generated client would fail on an integer that passes 64 bits, so the API calls it a number. It has every digit.
  if (schema.def === INT128.def) return { schema: z.number(), encode: encodeScalar };
  if (schema instanceof z.ZodBigInt) return { schema: INTEGER, encode: encodeScalar };
  // An object that allows any keys is passed on as it is.
  if (schema instanceof z.ZodObject && schema.def.catchall === undefined) {
    return OBJECT_FORMS[keys].getOrInsertComputed(schema, () => objectForm(schema, keys));
  }
  const isWrapper = [z.ZodArray, z.ZodNullable, z.ZodOptional, z.ZodReadonly].some((kind) => schema instanceof kind);
  if (!isWrapper) return { schema, encode: encodeScalar };
  const { schema: inner, encode } = replyForm((schema as z.ZodOptional<z.ZodType>).unwrap(), keys);
  if (schema instanceof z.ZodArray) {
    return {
      schema: z.array(inner),
      encode: (list) => (list as unknown[]).map(encode),
    };
  }
  if (schema instanceof z.ZodNullable) {
    return { schema: inner.nullable(), encode: (value) => value === null ? null : encode(value) };
  }
  return { schema: schema instanceof z.ZodOptional ? inner.optional() : inner, encode };
}

export function replyForm(schema: z.ZodType, keys: KeyCase): ReplyForm {
  const form = undescribedForm(schema, keys);
  return schema.description === undefined ? form : { ...form, schema: form.schema.describe(schema.description) };
}

/** Gives the form of a reply whose keys are already the API's. */
export function jsonReply(id: string, shape: z.ZodRawShape): ReplyForm {
  return replyForm(namedObject(id, shape), "snake_case");
}
