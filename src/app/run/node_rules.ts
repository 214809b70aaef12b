/** Says when `run` starts the crawl, the geo download, enrichment and the server. */
import { join } from "node:path";
import { DAY_MS, HOUR_MS } from "../../base/days.ts";
import { statIfVisible } from "../../base/files.ts";
import { millisecondsIn } from "../../base/options.ts";
import { silentReporter } from "../../base/reporter.ts";
import { findGeoFiles } from "../../geo/geo.ts";
import { downloadedGeoPaths } from "../../geo/update.ts";
import type { RunState } from "../../ops/run_state.ts";
import { CRAWL_OPTIONS } from "../options/crawl_options.ts";
import { ENRICH_OPTIONS } from "../options/enrich_options.ts";
import { GEO_UPDATE_OPTIONS } from "../options/geo_options.ts";
import { SERVE_OPTIONS } from "../options/output_options.ts";
import { geoFilesOf } from "../settings/geo_files.ts";
import { type Box, hasHeartbeat, jobValues, throughProxy } from "./box.ts";
import type { JobRule } from "./keep_going.ts";
import { nightAfter, waitIfNotDue } from "./schedule.ts";

export const CHAIN_METHODS = ["getblockchaininfo", "getblockcount", "getblockhash"];
/** DB-IP publishes once a month. */
const GEO_EVERY_MS = 30 * DAY_MS;
/** The first census waits this long for geo data. Data that comes later is added to it. */
const GEO_WAIT_MS_MAX = 60_000;
/** A store that has no census, though a crawl has succeeded, gets one this long after it. */
const REDO_AFTER_MS = 60_000;

export function crawlRule(box: Box, state: RunState): JobRule {
  const geoAwaitedUntilMs = performance.now() + GEO_WAIT_MS_MAX;
  const awaitsGeo = (): boolean =>
    !box.options.without.includes("geo") && (state.record("geo").state ?? "running") === "running" &&
    performance.now() < geoAwaitedUntilMs;
  const everyMs = millisecondsIn(box.options.every);
  const node = throughProxy(box, [...CHAIN_METHODS, "getnodeaddresses", "getpeerinfo"]);
  return {
    name: "crawl",
    retryMsMax: Math.min(everyMs, HOUR_MS),
    async nextStep(last) {
      if (box.isNetworkGuessed) {
        return { state: "waiting", reason: "waiting for the node to say which network it is on" };
      }
      if (last === undefined && awaitsGeo()) return { state: "waiting", reason: "waiting for the geo data" };
      const pauseMs = last === undefined || await hasHeartbeat(box, "crawl")
        ? everyMs
        : Math.min(everyMs, REDO_AFTER_MS);
      const wait = waitIfNotDue(last, everyMs, ({ startedMs }) => startedMs + pauseMs);
      if (wait !== undefined) return wait;
      const noNode = box.options.noNode || box.node().isAbsent === true;
      // Each round is a process of its own, so that none holds memory between rounds.
      const options = jobValues(CRAWL_OPTIONS, box, { ...node, noNode, every: undefined, recheck: true });
      return { state: "running", everyMs, task: { name: "crawl", options, access: box.access } };
    },
  };
}

export function geoRule(box: Box): JobRule {
  const files = geoFilesOf(box.options, () => box.location.dataFolder);
  const downloaded = downloadedGeoPaths(files.geoDir);
  return {
    name: "geo",
    retryMsMax: 6 * HOUR_MS,
    nextStep() {
      const found = [...findGeoFiles(files, silentReporter).keys()];
      if (files.geoCsv.length > 0 || found.length > 0 && !found.some((path) => downloaded.includes(path))) {
        return { state: "off", reason: "this box has geo databases of its own" };
      }
      // The files' own dates also tell of a download by hand.
      const oldestMs = Math.min(...downloaded.map((path) => statIfVisible(path)?.mtime?.getTime() ?? -Infinity));
      const nextRunMs = oldestMs + GEO_EVERY_MS;
      if (nextRunMs > Date.now()) return { state: "waiting", nextRunMs };
      return { state: "running", task: { name: "geo", options: jobValues(GEO_UPDATE_OPTIONS, box) } };
    },
  };
}

export function enrichRule(box: Box): JobRule {
  const logDir = join(box.location.dataFolder, "logs");
  const options = jobValues(ENRICH_OPTIONS, box, { source: "census", logDir });
  return {
    name: "enrich",
    retryMsMax: 6 * HOUR_MS,
    async nextStep(last) {
      if (options.ipinfoToken === undefined) return { state: "off", reason: "it has no ipinfo token" };
      if (!await hasHeartbeat(box, "crawl")) return { state: "waiting", reason: "waiting for the first census" };
      return waitIfNotDue(last, DAY_MS, ({ endedMs }) => nightAfter(endedMs, 1)) ??
        { state: "running", everyMs: DAY_MS, task: { name: "enrich", options } };
    },
  };
}

export function serveRule(box: Box, site: { readonly port: number }): JobRule {
  const node = throughProxy(box, [...CHAIN_METHODS, "getblock"]);
  return {
    name: "serve",
    retryMsMax: 30_000,
    isLongRunning: true,
    nextStep() {
      const options = jobValues(SERVE_OPTIONS, box, { ...node, port: site.port });
      return { state: "running", task: { name: "serve", options, access: box.access } };
    },
  };
}
