import { BitcensusError } from "../base/errors.ts";
import { type Reporter, silentReporter } from "../base/reporter.ts";
import { grouped } from "../base/text.ts";
import { CensusStore } from "../census/record/store.ts";
import { type GeoFiles, openGeo } from "../geo/geo.ts";
import { LACKS_PLACE, locatorOf } from "../queries/roster_places.ts";
import { openStoreReader } from "../queries/store_reader.ts";
import { openEngine } from "../store/open.ts";
import { NODES_SEEN } from "../tables/census.ts";
import type { JobContext } from "./context.ts";
import { findStorageLocation } from "./find_network.ts";
import { type StorageSettings } from "./settings/places.ts";

/**
 * Runs `addPlaces`, which resolves to the number of nodes that it changed. A failure is only noted, because the
 * caller's own work does not depend on it.
 */
export async function noteGainedPlaces(reporter: Reporter, addPlaces: () => Promise<number>): Promise<void> {
  try {
    const count = await addPlaces();
    if (count > 0) reporter.note(`Added the country or operator of ${grouped(count)} nodes to the roster and its past`);
  } catch (error) {
    if (!(error instanceof BitcensusError)) throw error;
    reporter.note(`The published roster was not updated. ${error.message}`);
  }
}

/** Adds countries and operators that have become known to the published census. */
export function locatePublishedNodes(
  storage: StorageSettings,
  geoFiles: GeoFiles,
  { signal, reporter }: JobContext,
): Promise<void> {
  return noteGainedPlaces(reporter, async () => {
    const { network, target } = await findStorageLocation(storage);
    await using reader = openStoreReader(target, network.id);
    const lacking = await reader.tables.read([NODES_SEEN], (view) => view.select(NODES_SEEN, { where: LACKS_PLACE }));
    if (lacking.length === 0) return 0;
    const locate = locatorOf(await openGeo(geoFiles, silentReporter, signal), reader.tables);
    // Opening the census to write takes rights that this user may lack.
    if ((await locate(lacking)).changed.length === 0) return 0;
    await using engine = openEngine(target, network.id);
    return await (await CensusStore.open(engine, reporter)).placeNodes(locate);
  });
}
