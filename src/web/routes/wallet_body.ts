/** Several addresses or a wallet come in a body, so that no URL or log holds them. */
import * as z from "zod";
import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import type { Source } from "../../bitcoin/wallet_files/sources.ts";
import { SERVER_LIMITS } from "../../queries/limits.ts";
import { sourcesInField } from "../../queries/wallets/sources.ts";
import type { Parameters } from "../parameters.ts";
import type { RequestBody } from "./route.ts";

const TEXTS = z.union([z.array(z.string()), z.string()]).nullish();
const SOURCES = {
  addresses: TEXTS.describe(`up to ${SERVER_LIMITS.addresses}`),
  descriptor: TEXTS.describe("an output descriptor, or an xpub, ypub or zpub"),
  descriptors: TEXTS,
  file: TEXTS.describe("the text of a file that a wallet exported"),
};

/** `JSON.parse` would silently keep the last value of a key that is repeated. */
function refuseRepeatedKeys(json: string): void {
  const names = new Set<string>();
  for (const [, text, colon] of json.matchAll(/("(?:[^"\\]|\\.)*")\s*(:)?/g)) {
    if (colon === undefined) continue;
    const name: string = JSON.parse(text!);
    if (names.has(name)) throw new UsageError(`${quoted(name)} is given twice`);
    names.add(name);
  }
}

function parseBody(text: string): Record<string, unknown> {
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch { /* The parser's own error would quote the body. */ }
  if (typeof body !== "object" || body === null) {
    throw new UsageError('The body must be JSON, such as {"addresses": ["…"]} or {"descriptor": "…"}');
  }
  if (Array.isArray(body)) return { addresses: body };
  refuseRepeatedKeys(text);
  return body as Record<string, unknown>;
}

function sourcesInBody(body: Record<string, unknown>): Source[] {
  return Object.entries(SOURCES).flatMap(([name, schema]) => {
    const { success, data } = schema.safeParse(body[name]);
    if (!success) throw new UsageError(`${name} must be text, or a list of texts`);
    if (!Array.isArray(data)) return typeof data === "string" ? sourcesInField(data, name) : [];
    return data.flatMap((text, index) => sourcesInField(text, `${name}[${index}]`));
  });
}

function parametersIn(body: Record<string, unknown>): Parameters {
  const others = Object.entries(body).filter(([name, value]) => !Object.hasOwn(SOURCES, name) && value !== null);
  return others.map(([name, value]) => {
    if (typeof value === "object") throw new UsageError(`${quoted(name)} must not be a list or an object`);
    return [name, String(value)];
  });
}

export const WALLET_BODY: RequestBody = {
  schema: z.looseObject(SOURCES).meta({ id: "WalletRequest", description: "Any parameter may also be a key here" }),
  parse(text) {
    const body = parseBody(text);
    return { subject: sourcesInBody(body), parameters: parametersIn(body) };
  },
};
