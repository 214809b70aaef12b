import type { Lookup, LookupResult } from "../block_engine.ts";
import { type Row, typedRows } from "../declaration.ts";
import { tipOfRow, type TipRow, tipSql } from "../sql/block_head.ts";
import type { SqlSession } from "../sql/database.ts";
import { quoteLiteral } from "./client.ts";

/** Parses JSON rows. An amount past 2^53 stays text until its row is typed, because a double would round it. */
function parseExactRows(json: string | null): Row[] {
  const keepDigits = (_name: string, value: unknown, context?: { source: string }): unknown =>
    typeof value === "number" && !Number.isSafeInteger(value) ? context!.source : value;
  return JSON.parse(json ?? "[]", /\d{16}/.test(json ?? "") ? keepDigits : undefined);
}

/**
 * Answers a lookup with one statement, which sees one snapshot and so needs no transaction. It has no parameter, which
 * would cost another round trip. Under `read committed` the statement takes its snapshot after its locks, so a
 * rebuild's swap cannot come in between.
 */
export async function lookUp(session: SqlSession, lookup: Lookup): Promise<LookupResult | undefined> {
  const { table, keys, heightColumns, blockTable } = lookup;
  const key = table.key[0]!;
  const wantedKeys = [...keys.map(quoteLiteral), `marker::json #>> '{sentinel,${key}}'`];
  // The limit makes the planner look each key up in its own partition.
  const [found] = await session.query<TipRow & { rows: string | null; blocks: string | null }>(
    `WITH tip AS (${tipSql(session)}), found AS (
       SELECT one.* FROM tip, unnest(ARRAY[${wantedKeys}]) AS wanted,
         LATERAL (SELECT * FROM ${session.table(table.name)} WHERE ${key} = wanted LIMIT 1) AS one)
     SELECT *, (SELECT json_agg(found) FROM found) AS rows,
       (SELECT json_agg(block) FROM ${session.table(blockTable.name)} AS block WHERE ${blockTable.key[0]} = ANY(
          ARRAY(SELECT unnest(ARRAY[${heightColumns}]) FROM found) || indexed_height)) AS blocks
     FROM tip WHERE current_setting('transaction_isolation') = 'read committed'`,
  );
  return found && {
    tip: tipOfRow(found),
    rows: typedRows(table, parseExactRows(found.rows)),
    blocks: typedRows(blockTable, parseExactRows(found.blocks)),
  };
}
