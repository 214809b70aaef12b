/** The route for several addresses or a wallet. They go in a body, so that no URL or log holds them. */
import * as z from "zod";
import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import { GAP_LIMIT, SERVER_LIMITS } from "../../queries/addresses/limits.ts";
import { readWallet } from "../../queries/addresses/wallet.ts";
import { CURSOR, integer, toggle, valuesOf } from "../parameters.ts";
import { AS_OF, asOfReply, pageReply, pageShape, TOTALS, totalsReply } from "./address_shapes.ts";
import { MOMENT, momentOf } from "./addresses.ts";
import { inCamelCase } from "./camel_case.ts";
import { declareRoute, NEXT_CURSOR, type Route, WHOLE } from "./route.ts";

/** Each may be in the body or in the URL. */
const OPTIONS = {
  gapLimit: integer("how many unused addresses end a chain: 1,000 by default", { min: 1, max: GAP_LIMIT.max }),
  history: toggle("also give the balance over time"),
  ...MOMENT,
  limit: integer("the most items of `history` to give", { min: 1, max: 10_000, fallback: 1000 }),
  cursor: CURSOR,
};
const TEXTS = z.union([z.array(z.string()), z.string()]).nullish();
const SOURCES = {
  addresses: TEXTS.describe(`up to ${SERVER_LIMITS.addresses}`),
  descriptor: TEXTS.describe("an output descriptor, or an xpub, ypub or zpub"),
  descriptors: TEXTS,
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

async function bodyOf(request: Request): Promise<Record<string, unknown>> {
  const text = await request.text();
  // The parser's own error would quote the body.
  const body = await Promise.try(() => JSON.parse(text)).catch(() => null);
  if (typeof body !== "object" || body === null) {
    throw new UsageError('The body must be JSON, such as {"addresses": ["…"]} or {"descriptor": "…"}');
  }
  if (Array.isArray(body)) return { addresses: body };
  refuseRepeatedKeys(text);
  return body;
}

export const WALLET_ROUTE: Route = declareRoute({
  id: "sumAddresses",
  path: "/v1/addresses",
  summary: "Several addresses, or a wallet, as of one block. The parameters may also be keys of the body",
  query: OPTIONS,
  body: z.looseObject(SOURCES),
  reply: z.object({
    ...AS_OF,
    balanceSat: WHOLE,
    usedAddresses: WHOLE,
    scriptTypes: z.array(z.string()),
    gapLimit: WHOLE.nullable(),
    warnings: z.array(z.string()).describe("why the balance may not be the one that was meant"),
    chains: z.array(z.object({
      source: WHOLE,
      scriptType: z.string(),
      role: z.string().nullable(),
      added: z.boolean().describe("it was not named, and was searched as one of the two usual chains"),
      checkedAddresses: WHOLE,
      usedAddresses: WHOLE,
      balanceSat: WHOLE,
    })),
    items: z.array(z.object({ ...TOTALS, chain: WHOLE.nullable(), index: WHOLE.nullable() })),
    nextCursor: NEXT_CURSOR,
    history: z.object(pageShape({ netSat: WHOLE })).optional(),
  }),
  cost: "wallet",
  isHeavy: true,
  answer: ({ request }, { heavy }) =>
    heavy(async (context) => {
      const body = await bodyOf(request), given = [...new URL(request.url).searchParams];
      const sources = Object.entries(SOURCES).flatMap(([name, schema]) => {
        const { success, data } = schema.safeParse(body[name]);
        if (!success) throw new UsageError(`${name} must be text, or a list of texts`);
        return [data ?? []].flat().map((text, index) => ({
          text,
          place: Array.isArray(data) ? `${name}[${index}]` : name,
        }));
      });
      for (const [name, value] of Object.entries(body)) {
        if (Object.hasOwn(SOURCES, name) || value === null) continue;
        if (typeof value === "object") throw new UsageError(`${quoted(name)} must not be a list or an object`);
        given.push([name, String(value)]);
      }
      const query = valuesOf(OPTIONS, given);
      const wallet = await readWallet(context, sources, { ...query, at: momentOf(query) });
      const { balance_sat, used_addresses, script_types, gap_limit, warnings } = wallet;
      return {
        ...asOfReply(wallet),
        ...inCamelCase([{ balance_sat, used_addresses, script_types, gap_limit, warnings }])[0],
        chains: inCamelCase(wallet.chains),
        items: wallet.items.map((item) => totalsReply(item, { chain: item.chain, index: item.index })),
        nextCursor: null,
        ...wallet.history && { history: pageReply(wallet.history) },
      };
    }),
});
