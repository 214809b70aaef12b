/** Declares the options of `status`, `doctor`, `demo` and `systemd`. */
import { JOB_NAMES, LAG_BLOCKS_MAX } from "../../ops/status.ts";
import { DEFAULT_UNIT_SETTINGS } from "../../ops/units.ts";
import { DATA_OPTIONS, GEO_OPTIONS, SNAPSHOT_OPTIONS, WORK_OPTIONS } from "./common_options.ts";
import { CRAWL_OPTIONS } from "./crawl_options.ts";
import { DIAL_OPTIONS } from "./dial_options.ts";
import { BUILD_OPTIONS } from "./index_options.ts";
import { integer, list, millisecondsIn, must, text, toggle, withVariables } from "../../base/options.ts";
import { RICH_OPTIONS } from "./rich_options.ts";
import { READER_OPTIONS } from "./store_options.ts";

/** Splits a value of --max-age. */
export function ageLimitOf(text: string): [job: string, ageMs: number] {
  const [job = "", age = ""] = text.split("=");
  return [job, millisecondsIn(age)];
}

export const STATUS_OPTIONS = {
  check: toggle("exit 1 on a stale job, a lagging index or a failed audit"),
  prometheus: toggle("print the metrics, for a textfile collector"),
  ...withVariables("BITCENSUS_STATUS", {
    maxAge: list(
      "job=time",
      "how old a job's last success may be (default: index=1h, and 2d for the others, or longer if run starts them less often)",
      {
        check: must(`JOB=TIME, such as crawl=11d, for one of ${JOB_NAMES.join(", ")}`, (text) => {
          const [job, ageMs] = ageLimitOf(text);
          return JOB_NAMES.includes(job) && ageMs > 0;
        }),
      },
    ),
    maxLag: integer("how many blocks the index may be behind the node", { fallback: LAG_BLOCKS_MAX }),
  }),
  ...READER_OPTIONS,
};

export const DOCTOR_OPTIONS = {
  harvestConcurrency: CRAWL_OPTIONS.harvestConcurrency,
  snapshotDir: RICH_OPTIONS.snapshotDir,
  bitcoinCli: SNAPSHOT_OPTIONS.bitcoinCli,
  ...BUILD_OPTIONS,
  ...WORK_OPTIONS,
  ...DIAL_OPTIONS,
  ...READER_OPTIONS,
  ...GEO_OPTIONS,
};

export const DEMO_OPTIONS = {
  port: integer("the port of the site, on a terminal; 0 takes a free one", { fallback: 0, max: 65535 }),
  ...DATA_OPTIONS,
};

/** systemd gives spaces, quotes, % and $ meanings of their own. */
const PLAIN_PATH = must("an absolute path of letters, digits and / . _ - + @", (value) => /^\/[\w/.+@-]+$/.test(value));

export const SYSTEMD_OPTIONS = {
  user: text("name", "the user that the service runs as, best the node's own", {
    fallback: DEFAULT_UNIT_SETTINGS.user,
    check: must("a user's name", (value) => /^\w[\w.-]*$/.test(value)),
  }),
  bitcoinDir: text("path", "the node's data folder", { fallback: DEFAULT_UNIT_SETTINGS.bitcoinDir, check: PLAIN_PATH }),
  bitcoinConf: text("path", "the node's settings, if they are not in its data folder", { check: PLAIN_PATH }),
  executable: text("path", "where bitcensus is installed", {
    fallback: DEFAULT_UNIT_SETTINGS.executable,
    check: PLAIN_PATH,
  }),
  force: toggle("replace files that differ"),
};
