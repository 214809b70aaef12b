import { unescape } from "node:querystring";
import { withoutKeys } from "../bitcoin/pasted.ts";
import type { Options, Values } from "../base/options.ts";

const URL_PASSWORD = /(:\/\/[^\s:/@]*:)(\S+)@/g;
/** Redacting a shorter secret would also hide ordinary words and numbers. */
const SECRET_LENGTH_MIN = 6;

/** Removes secrets from text. Our own messages hold none, but those of libraries and servers may quote one. */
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
    return withoutKeys(known).replace(/(:\/\/(?!USER:PASSWORD@)[^\s:/@]*:)\S+@/g, "$1***@")
      .replace(/((?:pass|token)[\w-]*=)[^\s&']+/gi, "$1***");
  }
}
