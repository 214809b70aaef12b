import { SOURCE_CHOICES } from "../../node/block_source.ts";
import { SNAPSHOT_OPTIONS, WORK_OPTIONS, WORKERS_MAX } from "./common_options.ts";
import {
  choice,
  HTTP_URL,
  inGroup,
  integer,
  list,
  must,
  text,
  toggle,
  type Values,
  withVariables,
} from "../../base/options.ts";
import { READER_OPTIONS } from "./store_options.ts";

export const INDEX_MODES = {
  full: toggle("build from the first block, or resume that, and publish"),
  incremental: toggle("apply the blocks that are new, then exit"),
  follow: toggle("stay running and apply each block as it arrives"),
  status: toggle("show where the index and any build stand"),
  verify: toggle("audit the index against the node, a --snapshot or a site"),
  bench: integer("time a scan of this many recent blocks", { min: 1 }),
};

export const BUILD_OPTIONS = inGroup(
  "Build",
  withVariables("BITCENSUS_INDEX", {
    source: choice(SOURCE_CHOICES, "how to read blocks", { fallback: "auto" }),
    workers: integer(
      "threads that scan, as far as --memory allows (default: the cores, up to 8; 3 at most without the block files)",
      {
        min: 1,
        max: WORKERS_MAX,
      },
    ),
    foldThreads: integer("threads that fold buckets (default: --workers, up to 8)", { min: 1, max: WORKERS_MAX }),
    tipMargin: integer("leave this many of the newest blocks to the follower, which keeps undo data for a reorg", {
      fallback: 6,
    }),
    checkpointBlocks: integer("checkpoint after this many blocks, or two minutes", { fallback: 100_000, min: 1 }),
    storeWaitSeconds: integer("with --full: how long to wait for a store that has become unavailable", {
      fallback: 600,
    }),
  }),
);

export const INDEX_OPTIONS = {
  ...INDEX_MODES,
  scanOnly: toggle("with --full: stop before anything goes to the store"),
  foldOnly: toggle("with --full: load and publish a finished scan"),
  ...withVariables("BITCENSUS_INDEX", {
    history: toggle(
      "with --full: also keep the daily tables and each address's changes; the follower and later builds then keep them",
    ),
  }),
  restart: toggle("with --full: throw away an unfinished build"),
  takeOver: toggle("ClickHouse: become the index's writer in place of another box or data folder"),
  address: list("address", "with --verify: check this address too", { check: must("an address", Boolean) }),
  sample: integer("with --verify: how many rows to pick at random (default: 500; for a site, 20)", { max: 1000 }),
  against: text("url", "with --verify: check against this site's /v1/address/ADDR", {
    check: HTTP_URL,
  }),
  ...BUILD_OPTIONS,
  ...withVariables("BITCENSUS_INDEX", {
    maxBlocks: integer("with --incremental: the most blocks to apply", { fallback: 240, min: 1 }),
    nodeWaitSeconds: integer("how long to wait for a node that is down or busy (default: 3600; --incremental: 30)"),
  }),
  ...SNAPSHOT_OPTIONS,
  ...WORK_OPTIONS,
  ...READER_OPTIONS,
};

export type IndexValues = Values<typeof INDEX_OPTIONS>;
