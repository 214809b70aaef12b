import { join } from "node:path";
import { removeIfPresent } from "../base/files.ts";
import { duration, gigabytes } from "../base/text.ts";
import { benchScan } from "../index/build/bench.ts";
import { type BuildSettings, type ChainAccess, sourceOf } from "../index/job.ts";
import { REST_REMEDY, restIsOn } from "../node/block_source.ts";
import { openBlockFiles } from "../node/files/open.ts";
import type { StoreTarget } from "../store/target.ts";
import { checkFolder } from "./check_box.ts";
import { attempt, type Finding, ok, warn } from "./finding.ts";

const TIMED_BLOCKS = { usual: 200, overRpc: 20 };

async function checkSources(
  { node, network, files }: ChainAccess,
  blocksFolder: string | undefined,
): Promise<Finding[]> {
  const checkBlockFiles =
    (): Finding[] => [ok("block files", `${openBlockFiles(blocksFolder, network).folder} can be read`)];
  const withoutRest = files === undefined
    ? warn("rest", "off", REST_REMEDY)
    : ok("rest", "off, and a build needs none");
  return [
    ...await attempt("block files", checkBlockFiles, "warn"),
    await restIsOn(node, network) ? ok("rest", "on") : withoutRest,
  ];
}

/** How blocks would be read, and what a full build would take on this box. */
export async function checkIndexing(
  access: ChainAccess,
  settings: BuildSettings,
  { target, blocksFolder }: { target: StoreTarget; blocksFolder: string | undefined },
): Promise<Finding[]> {
  using scratch = new DisposableStack();
  // Use a temporary folder: run as root, this would otherwise create a data folder that root owns.
  const folder = scratch.adopt(Deno.makeTempDirSync({ prefix: "bitcensus-doctor-" }), removeIfPresent);
  const { estimate } = await benchScan(
    access,
    { ...settings, bucketFolder: join(folder, "buckets"), minFreeBytes: 0 },
    sourceOf(access) === "rpc" ? TIMED_BLOCKS.overRpc : TIMED_BLOCKS.usual,
  );
  const { build_s, build_s_with_history, disk_bytes, disk_bytes_with_history } = estimate.stores[target.engine];
  return [
    ...await checkSources(access, blocksFolder),
    ok(
      "estimate",
      `a full build would take about ${duration(build_s)} (the scan ${duration(estimate.scan_s)}), ` +
        `and ${gigabytes(disk_bytes)} in the store. With --history: about ${duration(build_s_with_history)}, ` +
        `${gigabytes(disk_bytes_with_history)} in the store and ${
          gigabytes(estimate.work_disk_bytes_with_history)
        } of work files${
          sourceOf(access) === "rest" ? ". Without the block files that reads over RPC, which takes longer" : ""
        }`,
    ),
    ...await checkFolder(settings.bucketFolder, {
      ...settings,
      need: {
        what: "a full build",
        bytes: Math.max(estimate.work_disk_bytes, target.engine === "sqlite" ? disk_bytes : 0),
      },
    }),
  ];
}
