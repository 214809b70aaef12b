import { ClickHouseEngine } from "./clickhouse/engine.ts";
import type { Engine } from "./engine.ts";
import { PostgresEngine } from "./postgres/engine.ts";
import { SqliteEngine } from "./sqlite/engine.ts";
import type { StoreTarget } from "./target.ts";

/** Without a `networkId`, the store may belong to any network. With `readOnly`, no file is created. */
export function openEngine(target: StoreTarget, networkId: string | undefined, { readOnly = false } = {}): Engine {
  if (target.engine === "clickhouse") return new ClickHouseEngine(target, networkId);
  if (target.engine === "postgres") return new PostgresEngine(target, networkId);
  return new SqliteEngine(target, networkId, { readOnly });
}
