import { unescape } from "node:querystring";
import type { Options, Values } from "./options.ts";

const URL_PASSWORD = /(:\/\/[^\s:/@]*:)(\S+)@/g;
/** Shorter ones would blank out ordinary words and numbers. */
const SECRET_LENGTH_MIN = 6;

/** The last guard: no message is built with a secret in it, but libraries and servers quote what they were given. */
export class Redactor {
  readonly #secrets = new Set<string>();

  /** Takes a password or token, or a URL that may hold one. */
  add(value: string): void {
    const inUrl = Array.from(value.matchAll(URL_PASSWORD), (match) => [match[2]!, unescape(match[2]!)]).flat();
    for (const secret of /^(sqlite:|\w+:\/\/)/.test(value) ? inUrl : [value]) {
      if (secret.length >= SECRET_LENGTH_MIN) this.#secrets.add(secret);
    }
  }

  addOptions<Declared extends Options>(declared: Declared, values: Values<Declared>): this {
    for (const [key, value] of Object.entries(values)) {
      if (declared[key]!.secret && typeof value === "string") this.add(value);
    }
    return this;
  }

  redact(text: string): string {
    const known = [...this.#secrets].reduce((result, secret) => result.replaceAll(secret, "***"), text);
    return known.replace(/(:\/\/(?!USER:PASSWORD@)[^\s:/@]*:)\S+@/g, "$1***@")
      .replace(/((?:pass|token)[\w-]*=)[^\s&']+/gi, "$1***");
  }
}
