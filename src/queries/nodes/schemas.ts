/** Declares the fields that the answers about nodes share. */
import * as z from "zod";
import { NODES_CENSUS, NODES_SEEN } from "../../tables/census.ts";
import type { RunSummary } from "../census_tables.ts";
import { INTEGER, namedObject, shapeOf } from "../schemas.ts";

export const NODE_ROW = { ...shapeOf(NODES_SEEN), latency_ms: INTEGER.nullable().describe("null in a past roster") };

export const RUN = namedObject("Run", {
  ...shapeOf(NODES_CENSUS, "summary", "has_spans"),
  summary: z.looseObject({}).describe("the summary that `crawl` printed") as z.ZodType<RunSummary>,
  has_spans: z.boolean().nullable().describe("whether the run's roster is kept"),
});

export const UNKNOWN_VALUE_NOTE = z.string().optional().describe("why the list is empty, or lacks a figure");
