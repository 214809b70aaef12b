/** Declares the keys that an item of any series may have. The coins' keys come from the figures' declarations. */
import * as z from "zod";
import type { Row } from "../../store/declaration.ts";
import { DIMENSIONS, NODES_DAY_TOTALS } from "../../tables/census_past.ts";
import { BIGINT, INTEGER, namedObject, schemaOfColumn, shapeOf } from "../schemas.ts";
import { DAY_COLUMNS, SERIES_PARTS } from "./list.ts";

const SHARE = z.number().nullable();

function coinKeys(): [string, z.ZodType][] {
  const columns = DAY_COLUMNS.flatMap((column): [string, z.ZodType][] => [
    // A flow is summed over its step, and the sum is a bigint whatever the column is.
    [column.name, schemaOfColumn({ ...column, nullable: true, ...column.kind === "flow" && { type: "bigint" } })],
    ...column.kind === "distinct" ? [[`${column.name}_daily_mean`, z.number().nullable()] as [string, z.ZodType]] : [],
  ]);
  const ofParts = SERIES_PARTS.flatMap(({ table, ordered, values: [count] }) => [
    ...Object.entries(shapeOf(table, "day", "height")),
    ...ordered ? [[`${count}_or_more`, BIGINT] as [string, z.ZodType]] : [],
  ]);
  // Of two columns with one name, the one that may be null comes last, and so is kept.
  return [...ofParts, ...columns];
}

const { asns_for_half, nodes_with_asn, countries_for_half, nodes_with_country } = shapeOf(NODES_DAY_TOTALS);
const OPTIONAL_KEYS: Record<string, z.ZodType> = {
  day: z.iso.date().describe("the day whose run or snapshot shows the step"),
  height: INTEGER.describe("the step's last block"),
  complete: z.boolean().describe("false if the step is cut or not over, or its count is partial"),
  ...Object.fromEntries(coinKeys()),
  reused_sat: BIGINT.nullable().describe("the part at addresses that have spent before; null in a snapshot"),
  balance_or_more_sat: BIGINT,
  supply_share: SHARE,
  supply_share_or_more: SHARE,
  ...Object.fromEntries(DIMENSIONS.map((dimension) => [dimension, z.string()])),
  as_name: z.string().nullable(),
  service_name: z.string().nullable(),
  nodes: INTEGER,
  total: INTEGER.describe("all of that day's nodes"),
  share: SHARE,
  runs: INTEGER,
  joined: INTEGER.nullable(),
  left: INTEGER.nullable(),
  asns_for_half,
  nodes_with_asn,
  countries_for_half,
  nodes_with_country,
};

export const SERIES_ITEM = namedObject("SeriesItem", {
  period: z.iso.date().describe("the step's first date"),
  ...z.object(OPTIONAL_KEYS).partial().shape,
}) as z.ZodType<Row>;
