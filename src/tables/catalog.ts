/** Lists every published table, by the job that fills it. */
import type { Table } from "../store/declaration.ts";
import { INDEX_TIP } from "../store/own_tables.ts";
import { ADDRESS_STATS } from "./address_index.ts";
import { CENSUS_TABLES } from "./census.ts";
import { NODES_DAY_GROUPS, PAST_TABLES } from "./census_past.ts";
import { BASIC_FIGURE_TABLES, DAILY_FIGURE_TABLES, INDEX_TABLES } from "./chain_figures.ts";
import { JOB_HEARTBEATS } from "./common.ts";
import { IPINFO, IPINFO_OFFLINE } from "./ipinfo.ts";
import { RICH_RUN_TABLES, RICH_TABLES } from "./rich.ts";

export const JOB_TABLES = {
  "crawl": [...CENSUS_TABLES, ...PAST_TABLES],
  "index": INDEX_TABLES,
  "rich-list": [...RICH_TABLES, ...RICH_RUN_TABLES],
  "enrich": [IPINFO],
} satisfies Record<string, readonly Table[]>;

export type JobName = keyof typeof JOB_TABLES;

export interface PublishedTable {
  readonly table: Table;
  /** This command fills the table. */
  readonly command: string;
}

const BY_COMMAND: readonly (readonly [string, readonly Table[]])[] = [
  ["crawl", JOB_TABLES.crawl.filter((table) => table !== NODES_DAY_GROUPS)],
  ["index --full", [ADDRESS_STATS, INDEX_TIP, ...BASIC_FIGURE_TABLES]],
  ["index --full --history", DAILY_FIGURE_TABLES],
  ["rich-list", JOB_TABLES["rich-list"]],
  ["enrich", [IPINFO]],
  ["enrich --provider offline", [IPINFO_OFFLINE]],
  ["crawl", [JOB_HEARTBEATS]],
];

export const PUBLISHED_TABLES: ReadonlyMap<string, PublishedTable> = new Map(
  BY_COMMAND.flatMap(([command, tables]) => tables.map((table) => [table.name, { table, command }])),
);
