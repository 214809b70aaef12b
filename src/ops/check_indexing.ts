import { join } from "node:path";
import { removeIfPresent } from "../base/files.ts";
import { duration } from "../base/text.ts";
import { benchScan } from "../index/bench.ts";
import type { BuildSettings, ChainAccess } from "../index/job.ts";
import { REST_REMEDY, restIsOn } from "../node/block_source.ts";
import { openBlockFiles } from "../node/files/open.ts";
import type { StoreTarget } from "../store/target.ts";
import { checkFolder } from "./check_box.ts";
import { attempt, type Finding, ok, warn } from "./finding.ts";

const TIMED_BLOCKS = 50;

async function checkSources(
  { node, network, files }: ChainAccess,
  blocksFolder: string | undefined,
): Promise<Finding[]> {
  const readable = (): Finding[] => [ok("block files", `${openBlockFiles(blocksFolder, network).folder} can be read`)];
  const withoutRest = files === undefined
    ? warn("rest", "off", REST_REMEDY)
    : ok("rest", "off, and a build needs none");
  return [
    ...await attempt("block files", readable, "warn"),
    await restIsOn(node, network) ? ok("rest", "on") : withoutRest,
  ];
}

/** How blocks would be read, and what a full build would take on this box. */
export async function checkIndexing(
  access: ChainAccess,
  settings: BuildSettings,
  { target: _target, blocksFolder }: { target: StoreTarget; blocksFolder: string | undefined },
): Promise<Finding[]> {
  using scratch = new DisposableStack();
  // Not in the data folder: run as root, it would leave that folder root's.
  const folder = scratch.adopt(Deno.makeTempDirSync({ prefix: "bitcensus-doctor-" }), removeIfPresent);
  const { estimate } = await benchScan(
    access,
    { ...settings, bucketFolder: join(folder, "buckets"), minFreeBytes: 0 },
    TIMED_BLOCKS,
  );
  return [
    ...await checkSources(access, blocksFolder),
    ok("estimate", `a full scan would take about ${duration(estimate.scan_s)}`),
    ...await checkFolder(settings.bucketFolder, {
      ...settings,
      need: { what: "a full build", bytes: estimate.work_disk_bytes },
    }),
  ];
}
