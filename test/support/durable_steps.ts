/** For modules that are preloaded into a bitcensus process. */
import { DatabaseSync } from "node:sqlite";
import { ClickHouse } from "../../src/store/clickhouse/client.ts";
import { PostgresDatabase } from "../../src/store/postgres/database.ts";

/** Calls `step` just before and just after each call of a method. */
export function around(owner, name: string, step: () => void, applies = (..._args) => true) {
  const original = owner[name];
  owner[name] = function (...args) {
    if (!applies(...args)) return original.apply(this, args);
    step();
    const result = original.apply(this, args);
    if (result instanceof Promise) return result.finally(step);
    step();
    return result;
  };
}

/** Calls `step` around each commit to any engine, each rename and each removal of a bucket. */
export function aroundDurableSteps(step: (kind: string) => void) {
  let writing = false;
  around(DatabaseSync.prototype, "exec", () => step("sqlite"), (sql) => {
    if (sql.startsWith("BEGIN")) writing = sql.endsWith("IMMEDIATE");
    return writing && sql === "COMMIT";
  });
  around(PostgresDatabase.prototype, "transaction", () => step("postgres"));
  around(ClickHouse.prototype, "command", () => step("clickhouse"), (sql) => !/LIMIT 0$|ID '0+'$|^CREATE/.test(sql));
  around(Deno, "rename", () => step("rename"));
  around(Deno, "remove", () => step("remove"), (path) => String(path).endsWith(".bucket"));
}
