/** The files in schema/ and docs/tables.md, from the tables' declarations. */
import { EXPORTED_TABLES } from "../src/app/outputs/export.ts";
import * as clickhouse from "../src/store/clickhouse/ddl.ts";
import { type Table, visibleColumns, withoutAddedColumns } from "../src/store/declaration.ts";
import { BLOCK_UNDO, INDEX_TIP, META } from "../src/store/own_tables.ts";
import type { SqlEngineName } from "../src/store/sql/database.ts";
import { addColumnSql, createIndexesSql, createTableSql, SQL_TYPES } from "../src/store/sql/ddl.ts";
import { JOB_TABLES } from "../src/tables/catalog.ts";
import { HISTORY_TABLES } from "../src/tables/chain_figures.ts";
import { JOB_HEARTBEATS } from "../src/tables/common.ts";
import { IPINFO, IPINFO_OFFLINE } from "../src/tables/ipinfo.ts";

const FILES: Readonly<Record<string, readonly Table[]>> = {
  common: [JOB_HEARTBEATS, META],
  census: JOB_TABLES.crawl,
  index: [...JOB_TABLES.index, INDEX_TIP, BLOCK_UNDO, ...HISTORY_TABLES],
  rich: JOB_TABLES["rich-list"],
  ipinfo: [IPINFO, IPINFO_OFFLINE],
};

const comment = (text: string | undefined): string => text === undefined ? "" : `-- ${text.replaceAll("`", "")}\n`;

/** Later columns are added by statements of their own, so that the same file also upgrades an older table. */
function sqlStatements(engine: SqlEngineName, tables: readonly Table[]): string[] {
  return tables.flatMap((table) => [
    comment(table.about) + createTableSql(engine, withoutAddedColumns(table), table.name),
    ...visibleColumns(table).filter(([, { since }]) => since).map(([name]) =>
      addColumnSql(engine, table, table.name, name)
    ),
    ...createIndexesSql(table, table.name).values(),
  ]);
}

function clickHouseStatements(tables: readonly Table[], onCluster = false): string[] {
  const backings = clickhouse.backingsOf(tables);
  return [
    ...backings.flatMap((backing) => {
      const sharded = onCluster && backing.shardBy !== undefined;
      const original = { ...backing, columns: backing.columns.filter(({ added }) => !added) };
      const [first, ...rest] = sharded ? clickhouse.createShardedSql(original) : [clickhouse.createTableSql(original)];
      const added = backing.columns.filter(({ added }) => added);
      return [
        comment(backing.about) + first,
        ...rest,
        ...added.flatMap(({ name }) => clickhouse.addColumnStatements(backing, name, { sharded })),
        ...clickhouse.bloomFilterStatements(backing),
      ];
    }),
    ...backings.flatMap(({ view }) =>
      view ? clickhouse.createViewSql(view, { replace: view.addedColumns.length > 0 || view.reads !== undefined }) : []
    ),
  ];
}

/** Each file's text, by its path from the project's root. */
export function schemaFiles(): [path: string, text: string][] {
  const file = (name: string, statements: string[]): [string, string] => [
    `schema/${name}.sql`,
    `-- Written by: deno task reference\n\n${statements.join(";\n\n")};\n`,
  ];
  return [
    ...(["sqlite", "postgres", "clickhouse"] as const).flatMap((engine) =>
      Object.entries(FILES).map(([name, tables]) =>
        file(
          `${engine}/${name}`,
          engine === "clickhouse" ? clickHouseStatements(tables) : sqlStatements(engine, tables),
        )
      )
    ),
    // In a folder of its own, so that applying every file beside it needs no cluster.
    file("clickhouse-sharded/index", clickHouseStatements(FILES.index!, true)),
  ];
}

function tableSection(table: Table, command: string): string[] {
  const filledBy = table === JOB_HEARTBEATS ? "every job" : `\`${command}\``;
  const intro = `${table.about} Filled by ${filledBy}. Key: ${table.key.map((name) => `\`${name}\``).join(", ")}.`;
  const rows = visibleColumns(table).map(([name, { type, nullable, about = "" }]) =>
    `| \`${name}\` | ${SQL_TYPES[type].postgres}${nullable ? " or null" : ""} | ${about} |`
  );
  const columns = ["| Column | Type | Notes |", "| --- | --- | --- |", ...rows].join("\n");
  return [`## \`${table.name}\``, intro, ...table === IPINFO_OFFLINE ? [] : [columns]];
}

export function tablesPage(): string {
  return [
    "<!-- deno-fmt-ignore-file -->\n<!-- Written by `deno task reference`. -->",
    "# Tables",
    "[`bitcensus export`](export.md) copies them out of any store.",
    "The types below are PostgreSQL's, and `schema/` has each engine's. SQLite keeps times as ISO 8601 text in UTC, JSON as\n" +
    "text, `numeric` as text and booleans as 0 or 1, and has the index's tables in `results.index.sqlite`. Amounts are satoshis.\n" +
    "`bitcensus_meta`, `address_undo`, `address_index_state`, `address_ranks_spare`, the packed `address_changes`, `chain_day_cohorts`, `nodes_day_groups` and the tables behind ClickHouse's views are for the jobs' own use.",
    ...EXPORTED_TABLES.values().flatMap(({ table, command }) => tableSection(table, command)),
  ].join("\n\n") + "\n";
}
