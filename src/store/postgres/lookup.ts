import type { LookedUp, Lookup } from "../block_engine.ts";
import { type Row, typedRows } from "../declaration.ts";
import { tipOfRow, type TipRow, tipSql } from "../sql/block_head.ts";
import type { SqlSession } from "../sql/database.ts";
import { quoteLiteral } from "./client.ts";

/** A double would round an amount past 2^53, so such a one stays text until its row is typed. */
function exactRows(json: string | null): Row[] {
  const keepDigits = (_name: string, value: unknown, context?: { source: string }): unknown =>
    typeof value === "number" && !Number.isSafeInteger(value) ? context!.source : value;
  return JSON.parse(json ?? "[]", /\d{16}/.test(json ?? "") ? keepDigits : undefined);
}

/**
 * One statement is one moment, so it needs no transaction. It has no parameter, which would cost another round trip. Under
 * `read committed` it picks its moment once it has its locks, so a rebuild's swap cannot come between.
 */
export async function lookUp(session: SqlSession, lookup: Lookup): Promise<LookedUp | undefined> {
  const { table, keys, heightColumns, blockTable } = lookup;
  const key = table.key[0]!;
  // The limit makes the planner look each key up in its own partition.
  const [found] = await session.query<TipRow & { rows: string | null; blocks: string | null }>(
    `WITH tip AS (${tipSql(session)}), found AS (
       SELECT one.* FROM tip, unnest(ARRAY[${[
      ...keys.map(quoteLiteral),
      `marker::json #>> '{sentinel,${key}}'`,
    ]}]) AS wanted,
         LATERAL (SELECT * FROM ${session.table(table.name)} WHERE ${key} = wanted LIMIT 1) AS one)
     SELECT *, (SELECT json_agg(found) FROM found) AS rows,
       (SELECT json_agg(block) FROM ${session.table(blockTable.name)} AS block WHERE ${blockTable.key[0]} = ANY(
          ARRAY(SELECT unnest(ARRAY[${heightColumns}]) FROM found) || indexed_height)) AS blocks
     FROM tip WHERE current_setting('transaction_isolation') = 'read committed'`,
  );
  return found && {
    tip: tipOfRow(found),
    rows: typedRows(table, exactRows(found.rows)),
    blocks: typedRows(blockTable, exactRows(found.blocks)),
  };
}
