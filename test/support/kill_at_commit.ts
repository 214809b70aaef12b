/**
 * Preloaded into a bitcensus process, it sends that process SIGKILL at its KILL_AT-th durable step: just before or
 * after a commit to any engine, a rename or a removal. KILL_ON=remove counts removals alone.
 */
import { DatabaseSync } from "node:sqlite";
import { ClickHouse } from "../../src/store/clickhouse.ts";
import { PostgresDatabase } from "../../src/store/postgres.ts";

let left = Number(Deno.env.get("KILL_AT"));

function step(kind: string) {
  if ((Deno.env.get("KILL_ON") ?? kind) === kind && --left === 0) Deno.kill(Deno.pid, "SIGKILL");
}

function around(owner, name: string, kind: string, applies = (..._args) => true) {
  const original = owner[name];
  owner[name] = function (...args) {
    if (!applies(...args)) return original.apply(this, args);
    step(kind);
    const result = original.apply(this, args);
    if (result instanceof Promise) return result.finally(() => step(kind));
    step(kind);
    return result;
  };
}

if (!("WorkerGlobalScope" in globalThis)) {
  let writing = false;
  around(DatabaseSync.prototype, "exec", "commit", (sql) => {
    if (sql.startsWith("BEGIN")) writing = sql.endsWith("IMMEDIATE");
    return writing && sql === "COMMIT";
  });
  around(PostgresDatabase.prototype, "transaction", "commit");
  around(ClickHouse.prototype, "command", "commit", (sql) => !/LIMIT 0$|ID '0+'$|^CREATE/.test(sql));
  around(Deno, "rename", "rename");
  around(Deno, "removeSync", "remove", (path) => String(path).endsWith(".bucket"));
}
