import { BitcensusError } from "../base/errors.ts";
import { silentReporter } from "../base/reporter.ts";
import { grouped } from "../base/text.ts";
import { placeFigures } from "../census/summary/places.ts";
import { type GeoFiles, openGeo } from "../geo/geo.ts";
import { lacksPlace, locateRoster } from "../queries/roster_places.ts";
import { NODES_CENSUS, NODES_SEEN } from "../tables/census.ts";
import { openStore, openStoreReader } from "../tables/store.ts";
import type { JobContext } from "./context.ts";
import { findPlaces, type StorageSettings } from "./settings/places.ts";

/**
 * Adds countries and operators that have become known to the published roster. A failure is only noted, because the
 * caller's own work has already succeeded.
 */
export async function locatePublishedNodes(
  storage: StorageSettings,
  geoFiles: GeoFiles,
  { signal, reporter }: JobContext,
): Promise<void> {
  try {
    const { network, target } = await findPlaces(storage);
    await using reader = openStoreReader(target, network.id);
    const { run, rows } = await reader.tables.read([NODES_CENSUS, NODES_SEEN], async (view) => ({
      run: (await view.select(NODES_CENSUS, { last: true, limit: 1 }))[0],
      rows: await view.select(NODES_SEEN),
    }));
    if (run === undefined || !rows.some(lacksPlace)) return;
    const geo = await openGeo(geoFiles, silentReporter, signal);
    const { roster, changed, usesIpinfo } = await locateRoster(rows, geo, reader.tables);
    if (changed.length === 0) return;
    const figures = placeFigures(roster);
    const summary = { ...JSON.parse(run.summary), ...figures, ...usesIpinfo && { uses_ipinfo: true } };
    await using store = openStore(target, network.id);
    await (await store.census()).updatePlaces({ ...run, located: figures.located, summary }, changed);
    reporter.note(`Added the country or operator of ${grouped(changed.length)} nodes to the roster`);
  } catch (error) {
    if (!(error instanceof BitcensusError)) throw error;
    reporter.note(`The published roster was not updated. ${error.message}`);
  }
}
