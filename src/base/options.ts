import { DAY_MS, HOUR_MS } from "./days.ts";
import { messageOf, UsageError } from "./errors.ts";
import { grouped, quoted } from "./text.ts";

/** Declares an option. Its flag, variable, URL parameter, help, reference entry and library type all come from this. */
export interface Option<Value = unknown> {
  readonly help: string;
  /** Stands for the value in help. A switch has none. */
  readonly placeholder?: string;
  /** Help lists the option under this heading, if several commands share it. */
  readonly group?: string;
  /** The API's description uses this JSON Schema for the value. */
  readonly schema: ValueSchema;
  /** A URL uses this name for the option, if it differs from the option's key. */
  readonly parameter?: string;
  readonly variables: readonly string[];
  readonly fallback: Value;
  /** A secret is never echoed, and may come from a file or a systemd credential. */
  readonly secret?: boolean;
  readonly repeatable?: boolean;
  /** Takes every text given for the option, and throws as a `Check` does. */
  parse(texts: readonly string[]): Value;
}

export interface ValueSchema {
  readonly type: "string" | "integer" | "number" | "boolean";
  readonly enum?: string[];
  readonly minimum?: number;
  readonly maximum?: number;
}

export type Options = Readonly<Record<string, Option>>;
export type Values<Declared extends Options> = {
  readonly [Key in keyof Declared]: Declared[Key] extends Option<infer Value> ? Value : never;
};

interface Details {
  /** The programs that bitcensus replaces read the setting from these environment variables. */
  readonly variables?: readonly string[];
  readonly secret?: boolean;
  readonly parameter?: string;
}

/** Throws if the text is invalid. The message describes a valid value, such as "a whole number". */
export type Check = (text: string) => void;

export function must(expected: string, test: (text: string) => unknown): Check {
  return (text) => {
    if (!test(text)) throw new Error(expected);
  };
}

export const HTTP_URL: Check = must(
  "an http or https URL",
  (value) => /^https?:$/.test(URL.parse(value)?.protocol ?? ""),
);

/** Refuses two different values, because keeping only the last would answer a question that was not asked. */
function onlyValue<Value>(values: readonly Value[]): Value {
  if (new Set(values).size > 1) throw new Error("given once");
  return values[0]!;
}

function single<Value, Fallback>(
  placeholder: string,
  help: string,
  { fallback, variables = [], secret, parameter }: Details & { fallback?: Fallback },
  parse: (text: string) => Value,
  schema: ValueSchema = { type: "string" },
): Option<Value | Fallback> {
  return {
    placeholder,
    help,
    schema,
    parameter,
    variables,
    secret,
    fallback: fallback as Fallback,
    parse: (texts) => onlyValue(texts.map(parse)),
  };
}

export function text<Fallback extends string | undefined = undefined>(
  placeholder: string,
  help: string,
  details: Details & { fallback?: Fallback; check?: Check } = {},
): Option<string | NoInfer<Fallback>> {
  return single(placeholder, help, details, (value) => {
    (details.check ?? must("some text", Boolean))(value);
    return value;
  });
}

export function integer<Fallback extends number | undefined = undefined>(
  help: string,
  details: Details & { fallback?: Fallback; min?: number; max?: number } = {},
): Option<number | NoInfer<Fallback>> {
  const { min = 0, max = 2 ** 31 - 1 } = details;
  return single("n", help, details, (value) => {
    const number = /^\d+(_\d{3})*$/.test(value) ? Number(value.replaceAll("_", "")) : NaN;
    if (!(number >= min && number <= max)) throw new Error(`a whole number from ${min} to ${grouped(max)}`);
    return number;
  }, { type: "integer", minimum: min, maximum: max });
}

export function decimal<Fallback extends number | undefined = undefined>(
  help: string,
  details: Details & { fallback?: Fallback; min?: number; max?: number } = {},
): Option<number | NoInfer<Fallback>> {
  // This many seconds is just under the longest delay that setTimeout takes.
  const { min = 0, max = 2_000_000 } = details;
  return single("x", help, details, (value) => {
    const number = /^(\d+\.?\d*|\.\d+)$/.test(value) ? Number(value) : NaN;
    if (!(number >= min && number <= max)) throw new Error(`a number from ${min} to ${grouped(max)}`);
    return number;
  }, { type: "number", minimum: min, maximum: max });
}

const MS_BY_UNIT: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: HOUR_MS, d: DAY_MS };
/** setTimeout takes delays of up to 24.8 days. */
const DURATION_MS_MAX = 24 * DAY_MS;

/** Returns NaN unless the text is a time with its unit, such as `5m`. */
export function millisecondsIn(duration: string): number {
  const [, number, unit = ""] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(duration) ?? [];
  return Number(number) * MS_BY_UNIT[unit]!;
}

export const DURATION: Check = must(
  "a time with its unit, such as 90s, 5m, 6h or 2d, and at most 24d",
  (value) => millisecondsIn(value) > 0 && millisecondsIn(value) <= DURATION_MS_MAX,
);

const MEGABYTES_BY_UNIT: Readonly<Record<string, number>> = { "": 1, m: 1, g: 1e3, t: 1e6 };

/** Declares a size in MB, which may also be typed with a unit, as `2G` or `2GB`. */
export function megabytes(help: string, details: Details & { fallback: number; min: number }): Option<number> {
  return single("MB", help, details, (value) => {
    const [, number, unit = ""] = /^(\d{1,12}(?:\.\d+)?) ?(?:([mgt])b?)?$/i.exec(value) ?? [];
    const size = Number(number) * MEGABYTES_BY_UNIT[unit.toLowerCase()]!;
    if (!(size >= details.min)) throw new Error(`a size such as 512 (MB) or 2G, and at least ${details.min}`);
    return size;
  });
}

export function choice<const Choice extends string, Fallback extends Choice | undefined = undefined>(
  choices: readonly Choice[],
  help: string,
  details: Details & { fallback?: Fallback } = {},
): Option<Choice | NoInfer<Fallback>> {
  return single("name", `${help}: ${choices.join(", ")}`, details, (value) => {
    const chosen = choices.find((name) => name.toLowerCase() === value.toLowerCase());
    if (chosen === undefined) throw new Error(`one of ${choices.join(", ")}`);
    return chosen;
  }, { type: "string", enum: [...choices] });
}

/** Declares a name, which is turned to lower case. Unlike `choice`, this leaves checking the name to the command. */
export function keyword(help: string, details: Details = {}): Option<string | undefined> {
  const option = text("name", help, details);
  return { ...option, parse: (texts) => option.parse(texts)?.toLowerCase() };
}

/** Declares a comma-separated list that stays one string. Repeating the option appends to it. */
export function commaSeparated(placeholder: string, help: string): Option<string | undefined> {
  const option = text(placeholder, help);
  return { ...option, repeatable: true, parse: (texts) => texts.map((each) => option.parse([each])).join(",") };
}

export function toggle(
  help: string,
  { variables = [], fallback = false }: Details & { fallback?: boolean } = {},
): Option<boolean> {
  return {
    help,
    schema: { type: "boolean" },
    variables,
    fallback,
    parse(texts) {
      texts.forEach(must("true or false", (value) => /^(true|yes|on|1|false|no|off|0)$/i.test(value)));
      return onlyValue(texts.map((value) => /^(true|yes|on|1)$/i.test(value)));
    },
  };
}

/** With a `check`, items may also be separated by commas. Without one they are paths, which may hold commas. */
export function list(
  placeholder: string,
  help: string,
  { variables = [], check }: Details & { check?: Check } = {},
): Option<readonly string[]> {
  return {
    placeholder,
    help,
    schema: { type: "string" },
    variables,
    repeatable: true,
    fallback: [],
    parse(texts) {
      if (check === undefined) return texts;
      // An empty item is refused, so that `--only "$UNSET"` does not mean "dial everything".
      const items = texts.flatMap((value) => value.split(",")).map((item) => item.trim());
      items.forEach(check);
      return items;
    },
  };
}

export function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** Gives each option a variable named after its flag, such as `BITCENSUS_DATA_DIR`. */
export function withVariables<Declared extends Options>(prefix: string, options: Declared): Declared {
  return Object.fromEntries(
    Object.entries(options).map(([key, option]) => {
      const own = prefix + flagOf(key).slice(1).replaceAll("-", "_").toUpperCase();
      return [key, { ...option, variables: [own, ...option.variables] }];
    }),
  ) as unknown as Declared;
}

/** Puts options under one heading in help and in the reference page. */
export function inGroup<Declared extends Options>(group: string, options: Declared): Declared {
  return Object.fromEntries(
    Object.entries(options).map(([key, option]) => [key, { ...option, group }]),
  ) as unknown as Declared;
}

/** `origin` is the flag or variable that gave the texts. */
export function parseOption<Value>(option: Option<Value>, texts: readonly string[], origin: string): Value {
  try {
    return option.parse(texts);
  } catch (cause) {
    const found = option.secret ? "" : `, not ${quoted(texts.join(", "))}`;
    throw new UsageError(`${origin} must be ${messageOf(cause)}${found}`, { cause });
  }
}

/**
 * Checks the texts that were given by name, and fills in the defaults. An unknown name is refused, or a misspelt filter
 * would silently match every row.
 */
export function parseOptions<Declared extends Options>(
  declared: Declared,
  given: ReadonlyMap<string, readonly string[]>,
  nameOf: (key: string, option: Option) => string = (key) => key,
): Values<Declared> {
  const values: Record<string, unknown> = {};
  const names: string[] = [];
  for (const [key, option] of Object.entries(declared)) {
    const name = nameOf(key, option);
    const texts = given.get(name) ?? [];
    values[key] = texts.length === 0 ? option.fallback : parseOption(option, texts, name);
    names.push(name);
  }
  const unknown = given.keys().find((name) => !names.includes(name));
  if (unknown === undefined) return values as Values<Declared>;
  throw new UsageError(
    `There is no option named ${quoted(unknown)}. ${
      names.length === 0 ? "It takes none" : `There are: ${names.join(", ")}`
    }`,
  );
}

/** Checks a library caller's options as flags are checked, and fills in the defaults. */
export function completeOptions<Declared extends Options>(
  declared: Declared,
  given: Partial<Values<Declared>>,
): Values<Declared> {
  const texts = Object.entries(given).map(([key, value]) => [key, [value ?? []].flat().map(String)] as const);
  return parseOptions(declared, new Map(texts));
}
