/** Looks up one address's totals. */
import { parseAddress } from "../../bitcoin/address.ts";
import type { QuestionContext } from "../context.ts";
import { MOMENT, type Moment, momentOf } from "../moments.ts";
import { NotPublishedError } from "../parts.ts";
import { declareQuestion } from "../question.ts";
import { ADDRESS_TOTALS_SCHEMA, ADDRESS_USAGE, type AddressTotals, blockNote } from "./schemas.ts";

export async function readTotals({ lookUp }: QuestionContext, address: string, at?: Moment): Promise<AddressTotals> {
  const totals = await lookUp(address, at);
  if (totals === undefined) throw new NotPublishedError("index", `index --full${at ? " --history" : ""}`);
  return totals;
}

export const ADDRESS = declareQuestion({
  summary: "an address's confirmed totals, now or at a past moment",
  command: { usage: ADDRESS_USAGE, examples: ["bc1q…", "bc1q… --at 2025-12-31"] },
  route: { id: "getAddress", path: "/v1/address/{address}", group: "Addresses", keys: "camelCase", cost: "lookup" },
  input: MOMENT,
  output: ADDRESS_TOTALS_SCHEMA,
  display: {
    figures: (totals) => totals,
    columns: [
      "address",
      "balance_sat",
      "received_sat",
      "sent_sat",
      "tx_count",
      "first_time",
      "last_time",
      "last_spend_time",
    ],
    notes: (totals) => [blockNote(totals), totals.heights_exact ? undefined : "The last heights may be too high"],
  },
  answer: async (context, input, address: string) =>
    await readTotals(context, parseAddress(address, context.network).text, momentOf(input)),
});
