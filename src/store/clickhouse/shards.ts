/**
 * A `by block` table's rows may be spread over a cluster by their key. Its backing table is then a `Distributed` one, over
 * a table on each server that has the same name with `_shard` added.
 */
import { TableError } from "../shape.ts";

/** This module needs only these members of the client, which imports it. */
interface Server {
  readonly description: string;
  query<Result>(sql: string): Promise<Result[]>;
}

/** The servers' own `cluster` macro names the cluster. */
export const CLUSTER = "'{cluster}'";

export const shardNameOf = (table: string): string => `${table}_shard`;

export function isSharded(engines: ReadonlyMap<string, string> | undefined, table: string): boolean {
  return engines?.get(table) === "Distributed";
}

/**
 * Returns the target for an `ALTER TABLE` that changes stored rows. A `Distributed` table refuses those, unlike its
 * shards.
 */
export function alterTargetOf(engines: ReadonlyMap<string, string> | undefined, table: string): string {
  return isSharded(engines, table) ? `${shardNameOf(table)} ON CLUSTER ${CLUSTER}` : table;
}

/** Returns undefined if the table has no rows. */
export async function countShards(client: Server, table: string): Promise<number | undefined> {
  return (await client.query<{ shards: number }>(`SELECT shardCount() AS shards FROM ${table} LIMIT 1`))[0]?.shards;
}

/** A change in the number of shards moves keys to other shards, so some rows would be missed or counted twice. */
export async function checkShardCount(client: Server, table: string, expected: number): Promise<void> {
  const found = await countShards(client, table);
  if (found === undefined || found === expected) return;
  throw new TableError(
    client.description,
    `${table} was built on ${expected} shards, and the cluster now has ${found}. Put that back, or rebuild with index --full --restart`,
  );
}
