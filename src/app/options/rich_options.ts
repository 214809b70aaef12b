import { isAbsolute } from "node:path";
import { SNAPSHOT_OPTIONS, WORK_OPTIONS, WORKERS_MAX } from "./common_options.ts";
import { integer, must, text, toggle, type Values, withVariables } from "../../base/options.ts";
import { READER_OPTIONS } from "./store_options.ts";

export const RICH_OPTIONS = {
  keep: toggle("leave the snapshot that the node wrote"),
  audit: toggle("then audit the index against the same snapshot, as index --verify --snapshot does"),
  dryRun: toggle("rank, and publish nothing; with --snapshot it needs no node"),
  ...withVariables("BITCENSUS_RICH_LIST", {
    top: integer("how many addresses to rank", { fallback: 10_000, min: 1, max: 200_000 }),
    workers: integer("threads that sum, as far as --memory allows (default: the cores, up to 8)", {
      min: 1,
      max: WORKERS_MAX,
    }),
    nodeWaitSeconds: integer("how long to wait for a node that is down or busy", { fallback: 3600 }),
  }),
  ...withVariables("BITCENSUS", {
    snapshotDir: text(
      "path",
      "where the node writes the snapshot (default: in the data folder; as root, in the node's)",
    ),
    nodeSnapshotDir: text("path", "--snapshot-dir as the node sees it, if it runs in a container or on another box", {
      check: must("an absolute path", isAbsolute),
    }),
  }),
  ...SNAPSHOT_OPTIONS,
  ...WORK_OPTIONS,
  ...READER_OPTIONS,
};

export type RichValues = Values<typeof RICH_OPTIONS>;
