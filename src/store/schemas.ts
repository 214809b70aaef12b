/** The files of `schema/` for the SQL engines. */
import postgresCensus from "../../schema/postgres/census.sql" with { type: "text" };
import postgresCommon from "../../schema/postgres/common.sql" with { type: "text" };
import postgresIndex from "../../schema/postgres/index.sql" with { type: "text" };
import postgresRich from "../../schema/postgres/rich.sql" with { type: "text" };
import sqliteCensus from "../../schema/sqlite/census.sql" with { type: "text" };
import sqliteCommon from "../../schema/sqlite/common.sql" with { type: "text" };
import sqliteIndex from "../../schema/sqlite/index.sql" with { type: "text" };
import sqliteRich from "../../schema/sqlite/rich.sql" with { type: "text" };
import type { Schema } from "./tables.ts";

export const CENSUS_SCHEMA: Schema = { postgres: postgresCensus, sqlite: sqliteCensus };
export const COMMON_SCHEMA: Schema = { postgres: postgresCommon, sqlite: sqliteCommon };
export const INDEX_SCHEMA: Schema = { postgres: postgresIndex, sqlite: sqliteIndex };
export const RICH_SCHEMA: Schema = { postgres: postgresRich, sqlite: sqliteRich };
