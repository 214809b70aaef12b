import { join } from "node:path";
import { removeIfPresent } from "../base/files.ts";
import { duration, gigabytes } from "../base/text.ts";
import { benchScan } from "../index/build/bench.ts";
import { blockSourceName, type BuildSettings, type ChainAccess } from "../index/job.ts";
import { isRestEnabled, REST_REMEDY } from "../node/block_source.ts";
import { openBlockFiles } from "../node/files/open.ts";
import type { StoreTarget } from "../store/target.ts";
import { checkFolder } from "./check_box.ts";
import { type Finding, ok, runCheck, warn } from "./finding.ts";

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
    ...await runCheck("block files", checkBlockFiles, "warn"),
    await isRestEnabled(node, network) ? ok("rest", "on") : withoutRest,
  ];
}

/** Reports how blocks would be read, and how much time and disk a full build would take on this machine. */
export async function checkIndexing(
  access: ChainAccess,
  settings: BuildSettings,
  { target, blocksFolder }: { target: StoreTarget; blocksFolder: string | undefined },
): Promise<Finding[]> {
  using scratch = new DisposableStack();
  // A temporary folder is used, because under root the scan would otherwise create a data folder that root owns.
  const folder = scratch.adopt(Deno.makeTempDirSync({ prefix: "bitcensus-doctor-" }), removeIfPresent);
  const { estimate } = await benchScan(
    access,
    { ...settings, bucketFolder: join(folder, "buckets"), minFreeBytes: 0 },
    blockSourceName(access) === "rpc" ? TIMED_BLOCKS.overRpc : TIMED_BLOCKS.usual,
  );
  const { build_s, build_s_with_history, disk_bytes, disk_bytes_with_history } = estimate.stores[target.engine];
  const rpcCaveat = blockSourceName(access) === "rest"
    ? ". Without the block files that reads over RPC, which takes longer"
    : "";
  return [
    ...await checkSources(access, blocksFolder),
    ok(
      "estimate",
      `a full build would take about ${duration(build_s)} (the scan ${duration(estimate.scan_s)}), ` +
        `and ${gigabytes(disk_bytes)} in the store. With --history: about ${duration(build_s_with_history)}, ` +
        `${gigabytes(disk_bytes_with_history)} in the store and ` +
        `${gigabytes(estimate.work_disk_bytes_with_history)} of work files${rpcCaveat}`,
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
