import { UsageError } from "../base/errors.ts";
import { grouped, quoted } from "../base/text.ts";

const PAGE_ROWS = { usual: 100, most: 1000 };
const TEXT_LENGTH_MAX = 256;

/** A request's parameters. A misspelt one is refused: ignored, it would give a total that looks filtered. */
export class Query {
  readonly #parameters: URLSearchParams;

  constructor(parameters: URLSearchParams, known: readonly string[]) {
    this.#parameters = parameters;
    for (const name of parameters.keys()) {
      if (!known.includes(name)) {
        throw new UsageError(`There is no parameter ${quoted(name)}. There are: ${known.join(", ")}`);
      }
      if (parameters.getAll(name).length > 1) throw new UsageError(`${name} is given twice`);
    }
  }

  text(name: string, be = `1 to ${TEXT_LENGTH_MAX} characters`, test = (_value: string) => true): string | undefined {
    const value = this.#parameters.get(name);
    if (value === null) return undefined;
    if (value !== "" && value.length <= TEXT_LENGTH_MAX && test(value)) return value;
    throw new UsageError(`${name} must be ${be}, not ${quoted(value)}`);
  }

  integer(name: string, least: number, most: number): number | undefined {
    const fits = (value: string): boolean => /^\d+$/.test(value) && Number(value) >= least && Number(value) <= most;
    const value = this.text(name, `a whole number from ${least} to ${grouped(most)}`, fits);
    return value === undefined ? undefined : Number(value);
  }

  paging(): { readonly limit: number; readonly offset: number } {
    return {
      limit: this.integer("limit", 1, PAGE_ROWS.most) ?? PAGE_ROWS.usual,
      offset: this.integer("offset", 0, 2 ** 31) ?? 0,
    };
  }
}
