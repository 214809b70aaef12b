import { messageOf, UsageError } from "./errors.ts";
import { grouped, quoted } from "./text.ts";

/** One option. Flags, variables, help, the reference page and the library's types all come from this. */
export interface Option<Value = unknown> {
  readonly help: string;
  /** Absent for a switch. */
  readonly placeholder?: string;
  readonly variables: readonly string[];
  readonly fallback: Value;
  /** Never echoed; may come from a file or a systemd credential. */
  readonly secret?: boolean;
  readonly repeatable?: boolean;
  /** Takes every text given for the option, and throws as a `Check` does. */
  parse(texts: readonly string[]): Value;
}

export type Options = Readonly<Record<string, Option>>;
export type Values<Declared extends Options> = {
  readonly [Key in keyof Declared]: Declared[Key] extends Option<infer Value> ? Value : never;
};

interface Details {
  /** Variables by which the programs that bitcensus replaces took this setting. */
  readonly variables?: readonly string[];
  readonly secret?: boolean;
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

/** Keeping only the last of two values would answer another question than the one that was asked. */
function onlyValue<Value>(values: readonly Value[]): Value {
  if (new Set(values).size > 1) throw new Error("given once");
  return values[0]!;
}

function single<Value, Fallback>(
  placeholder: string,
  help: string,
  { fallback, variables = [], secret }: Details & { fallback?: Fallback },
  parse: (text: string) => Value,
): Option<Value | Fallback> {
  return {
    placeholder,
    help,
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
  });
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
  });
}

const MS_BY_UNIT: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** setTimeout takes delays of up to 24.8 days. */
const DURATION_MS_MAX = 24 * MS_BY_UNIT.d!;

/** NaN unless the text is a time with its unit, such as `5m`. */
export function millisecondsIn(duration: string): number {
  const [, number, unit = ""] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(duration) ?? [];
  return Number(number) * MS_BY_UNIT[unit]!;
}

export const DURATION: Check = must(
  "a time with its unit, such as 90s, 5m, 6h or 2d, and at most 24d",
  (value) => millisecondsIn(value) > 0 && millisecondsIn(value) <= DURATION_MS_MAX,
);

const MEGABYTES_BY_UNIT: Readonly<Record<string, number>> = { "": 1, m: 1, g: 1e3, t: 1e6 };

/** A size in MB, which may also be typed with a unit, as `2G` or `2GB`. */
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
  });
}

/** A name, in lower case. Unlike `choice`, it leaves checking the name to the command. */
export function keyword(help: string, details: Details = {}): Option<string | undefined> {
  const option = text("name", help, details);
  return { ...option, parse: (texts) => option.parse(texts)?.toLowerCase() };
}

/** Text with commas between its parts. Repeats add parts. */
export function parts(placeholder: string, help: string): Option<string | undefined> {
  const option = text(placeholder, help);
  return { ...option, repeatable: true, parse: (texts) => texts.map((each) => option.parse([each])).join(",") };
}

export function toggle(
  help: string,
  { variables = [], fallback = false }: Details & { fallback?: boolean } = {},
): Option<boolean> {
  return {
    help,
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

/** `origin` is the flag or variable that gave the texts. */
export function parseOption<Value>(option: Option<Value>, texts: readonly string[], origin: string): Value {
  try {
    return option.parse(texts);
  } catch (cause) {
    const found = option.secret ? "" : `, not ${quoted(texts.join(", "))}`;
    throw new UsageError(`${origin} must be ${messageOf(cause)}${found}`, { cause });
  }
}

/** Checks a library caller's options as flags are checked, and fills in the defaults. */
export function completeOptions<Declared extends Options>(
  declared: Declared,
  given: Partial<Values<Declared>>,
): Values<Declared> {
  const unknown = Object.keys(given).find((key) => !Object.hasOwn(declared, key));
  if (unknown !== undefined) throw new UsageError(`There is no option named ${quoted(unknown)}`);
  return Object.fromEntries(
    Object.entries(declared).map(([key, option]) => {
      const texts = [given[key] ?? []].flat().map(String);
      return [key, texts.length === 0 ? option.fallback : parseOption(option, texts, key)];
    }),
  ) as Values<Declared>;
}
