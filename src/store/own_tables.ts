/** Declares the tables in which the engines keep their own records. */
import { BitcensusError } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import type { LoadMarker } from "./block_engine.ts";
import { declareTable, type Table } from "./declaration.ts";
import type { View, Writer } from "./view.ts";

export const META = declareTable({
  name: "bitcensus_meta",
  about: "What bitcensus knows about the other tables, such as the network that they describe.",
  publication: "by key",
  key: ["name"],
  columns: { name: { type: "text" }, value: { type: "text" } },
});

export const INDEX_TIP = declareTable({
  name: "address_index_meta",
  about: "One row: the block that the index is complete through. With no row, there is no index yet.",
  publication: "block log",
  key: ["id"],
  check: "id = 1",
  columns: {
    id: { type: "int", default: 1 },
    indexed_height: { type: "int" },
    indexed_hash: { type: "text", nullable: true },
    recent_hashes: { type: "json", about: "the last 20 blocks' heights and hashes" },
    updated_at: { type: "time" },
  },
});

export const BLOCK_UNDO = declareTable({
  name: "address_undo",
  about: "The rows that each recent run of blocks changed, as they were before it. The key is its last block.",
  publication: "block log",
  key: ["block_hash"],
  columns: { block_hash: { type: "text" }, height: { type: "int" }, before_images: { type: "text" } },
});

export function isBlockTable({ publication }: Table): boolean {
  return publication === "by block" || publication === "block log";
}

/** Returns the tables that every build loads by key ranges. */
export function alwaysLoadedTables(tables: readonly Table[]): Table[] {
  return tables.filter(({ derived, optional }) => !derived && !optional);
}

export async function readMeta(view: View, name: string): Promise<string | undefined> {
  const [row] = await view.select(META, { where: [["name", "=", name]] });
  return row?.value;
}

export function writeMeta(writer: Writer, name: string, value: string): Promise<void> {
  return writer.upsert(META, [{ name, value }]);
}

export function refuseOtherNetwork(
  description: string,
  storedNetworkId: string | undefined,
  networkId: string | undefined,
): void {
  if (storedNetworkId === undefined || networkId === undefined || storedNetworkId === networkId) return;
  throw new BitcensusError(
    `Cannot use ${description} for ${networkId}: it holds the results of ${printable(storedNetworkId)}. ` +
      "Name another --db or --db-schema",
  );
}

/** Marks the store as belonging to this network. Throws if it already belongs to another. */
export async function claimNetwork(writer: Writer, description: string, networkId: string | undefined): Promise<void> {
  if (networkId === undefined) return;
  let storedNetworkId = await readMeta(writer, "network");
  if (storedNetworkId === undefined) {
    // If two networks race for an empty store, the first row stays and the second read finds it.
    await writer.insert(META, [{ name: "network", value: networkId }]);
    storedNetworkId = await readMeta(writer, "network");
  }
  refuseOtherNetwork(description, storedNetworkId, networkId);
}

export async function readLoadMarker(view: View): Promise<LoadMarker | undefined> {
  return JSON.parse(await readMeta(view, "index.load") ?? "null") ?? undefined;
}

export function writeLoadMarker(writer: Writer, marker: LoadMarker | null): Promise<void> {
  return writeMeta(writer, "index.load", JSON.stringify(marker));
}
