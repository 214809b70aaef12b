import type { CensusStore } from "./census_store.ts";
import { PostgresDatabase } from "./postgres.ts";
import { openSqlCensus } from "./sql_census.ts";
import { SqliteDatabase } from "./sqlite.ts";
import type { StoreTarget } from "./target.ts";

/** One network's published tables. Opening a job's port checks that job's tables and creates the absent ones. */
export interface Store extends AsyncDisposable {
  census(): Promise<CensusStore>;
}

export function openStore(target: StoreTarget, networkId: string): Store {
  const database = target.engine === "sqlite" ? new SqliteDatabase(target.path) : new PostgresDatabase(target);
  return {
    census: () => openSqlCensus(database, networkId),
    [Symbol.asyncDispose]: () => database[Symbol.asyncDispose](),
  };
}
