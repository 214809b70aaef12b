/** Declares the keys that an item of any series may have. The coins' keys come from the figures' declarations. */
import * as z from "zod";
import { BLOCK_FIGURES } from "../../figures/catalog.ts";
import type { Row } from "../../store/declaration.ts";
import { DIMENSIONS, NODES_DAY_TOTALS } from "../../tables/census_past.ts";
import { BIGINT, INTEGER, namedObject, schemaOfColumn, shapeOf } from "../schemas.ts";
import { DAY_COLUMNS, SERIES_PARTS } from "./list.ts";
import { orMoreKey } from "./part_items.ts";

const SHARE = z.number().nullable();

type Key = readonly [name: string, schema: z.ZodType];

function coinKeys(): Key[] {
  const columns = DAY_COLUMNS.flatMap((column): Key[] => [
    // A flow is summed over its step, and the sum of an `int` is a bigint.
    [
      column.name,
      schemaOfColumn({
        ...column,
        nullable: true,
        ...column.kind === "flow" && column.type === "int" && { type: "bigint" },
      }),
    ],
    ...column.kind === "distinct" ? [[`${column.name}_daily_mean`, z.number().nullable()] as const] : [],
  ]);
  const ofParts = SERIES_PARTS.flatMap(({ table, ordered, share, percentiles, values: [count] }): Key[] => [
    ...Object.entries(shapeOf(table, "day", "height")),
    [share.name, SHARE],
    ...ordered ? [count!, share.of].map((name): Key => [orMoreKey(name), BIGINT]) : [],
    ...ordered ? [[orMoreKey(share.name), SHARE] as const] : [],
    ...Object.keys(percentiles?.keys ?? {}).map((name): Key => [name, INTEGER.nullable()]),
  ]);
  const ofBlocks = BLOCK_FIGURES.flatMap(({ keys }) =>
    Object.entries(keys).map(([name, column]): Key => [name, schemaOfColumn(column)])
  );
  // Of two columns with one name, the one that may be null comes last, and so is kept.
  return [...ofParts, ...ofBlocks, ...columns];
}

const { asns_for_half, nodes_with_asn, countries_for_half, nodes_with_country } = shapeOf(NODES_DAY_TOTALS);
const OPTIONAL_KEYS: Record<string, z.ZodType> = {
  day: z.iso.date().describe("the day whose run or snapshot shows the step"),
  height: INTEGER.describe("the step's last block"),
  complete: z.boolean().describe("false if the step is cut or not over, or its count is partial"),
  ...Object.fromEntries(coinKeys()),
  reused_sat: BIGINT.nullable().describe("the part at addresses that have spent before; null in a snapshot"),
  ...Object.fromEntries(DIMENSIONS.map((dimension) => [dimension, z.string()])),
  as_name: z.string().nullable(),
  service_name: z.string().nullable(),
  nodes: INTEGER,
  total: INTEGER.describe("all of that day's nodes, or all of the step's blocks"),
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
