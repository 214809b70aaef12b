import clickhouseSql from "../../schema/clickhouse/ipinfo.sql" with { type: "text" };
import postgresSql from "../../schema/postgres/ipinfo.sql" with { type: "text" };
import sqliteSql from "../../schema/sqlite/ipinfo.sql" with { type: "text" };
import { BitcensusError, codeOf, messageOf } from "../base/errors.ts";
import type { StoreTarget } from "./target.ts";

/** A row of `ipinfo`, less the columns that keep their defaults. */
export interface IpRow {
  readonly ip: string;
  readonly hostname: string;
  readonly city: string;
  readonly region: string;
  readonly country: string;
  readonly loc: string;
  readonly org: string;
  readonly postal: string;
  readonly timezone: string;
  readonly asn: string;
  readonly company: string;
  readonly carrier: string;
  readonly is_bogon: boolean;
  readonly is_mobile: boolean;
  readonly abuse_email: string;
  readonly abuse_phone: string;
  readonly error: string;
  readonly success: boolean;
}

export interface IpStore {
  readonly engine: StoreTarget["engine"];
  /** Names the table too. */
  readonly description: string;
  /** Those of `ips` that have a row. */
  known(ips: readonly string[]): Promise<Set<string>>;
  /** Leaves out any address that already has a row. */
  save(rows: readonly IpRow[]): Promise<void>;
  /** The distinct values in a query's `ip` column. The engine itself keeps the query from writing. */
  source(sql: string, signal: AbortSignal): AsyncIterable<string[]>;
  /** Does nothing for a ClickHouse user who has rights on the one table alone. */
  beat(time: string, detail: string): Promise<void>;
}

/** `table` is a plain name. */
export function ipinfoSchema(table: string): Readonly<Record<StoreTarget["engine"], string>> {
  const named = (sql: string): string => sql.replace("EXISTS ipinfo", `EXISTS ${table}`);
  return { sqlite: named(sqliteSql), postgres: named(postgresSql), clickhouse: named(clickhouseSql) };
}

/** The line breaks keep a trailing comment from swallowing the bracket. */
export function distinctIps(sql: string, asText: string): string {
  return `SELECT DISTINCT ${asText} AS found FROM (\n${sql.replace(/;\s*$/, "")}\n) AS source`;
}

export function textsIn(page: readonly { found: string | null }[]): string[] {
  return page.flatMap(({ found }) => found || []);
}

export class RefusedQueryError extends BitcensusError {}

/** Whether an engine turned a source query down as malformed, or as one that would write. */
export function isRefusedQuery(error: unknown): boolean {
  const codes = { clickhouse: ["62", "164"], postgres: ["42601", "25006", "0A000"] };
  return error instanceof RefusedQueryError ||
    Object.values(codes).flat().includes(codeOf((error as Error).cause) ?? "") ||
    /syntax error/.test(messageOf(error));
}
