import type { JobContext } from "../../app/context.ts";
import { RUN_OPTIONS } from "../../app/options/run_options.ts";
import { type RunContext, runEverything, type RunSummary } from "../../app/run/run.ts";
import { progressBar } from "../../base/pace.ts";
import { aligned } from "../../base/text.ts";
import type { Status } from "../../ops/status.ts";
import { activityText, lastSuccessText, progressText, resultText } from "../../ops/status_words.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";
import { LOG_INTERVAL_MS, type StderrReporter } from "../stderr_reporter.ts";
import { crawlCommand } from "./crawl.ts";
import { enrichCommand } from "./enrich.ts";
import { geoUpdateCommand } from "./geo.ts";
import { indexCommand } from "./index.ts";
import { richListCommand } from "./rich_list.ts";

const REDRAW_INTERVAL_MS = 1000;
const PROBLEMS_SHOWN = 3;
const JOB_COMMANDS: Readonly<Record<string, Command>> = {
  "crawl": crawlCommand,
  "index": indexCommand,
  "rich-list": richListCommand,
  "geo": geoUpdateCommand,
  "enrich": enrichCommand,
};

function liveLines(status: Status, url: string | null): string[] {
  const rows = Object.entries(status.jobs).map(([name, job]) => {
    const last = job.last_success && [resultText(name, status), lastSuccessText(name, job)].filter(Boolean).join(", ");
    const now = [job.progress && progressBar(job.progress), activityText(job)].filter(Boolean).join(" ");
    if (name === "serve" && job.running) return [name, job.state, url ?? ""];
    return [name, job.state, (job.progress ? [now, last] : [last, now]).filter(Boolean).join("; ")];
  });
  const problems = status.problems.slice(0, PROBLEMS_SHOWN).map((problem) => [`Problem: ${problem}`]);
  return ["", ...aligned(rows).split("\n"), ...problems.map((problem) => aligned([problem]))];
}

/** A journal gets a line for each job that is under way, and one when the node or the store fails. */
function plainLines(reporter: StderrReporter): (status: Status) => void {
  let known: (string | null)[] = [];
  return ({ jobs, node_problem, store_problem }) => {
    for (const [name, { progress }] of Object.entries(jobs)) {
      if (progress !== null) reporter.note(`${name}: ${progressText(progress)}`);
    }
    const problems = [node_problem, store_problem];
    for (const [position, problem] of problems.entries()) {
      if (problem !== null && !known[position]) reporter.note(`Problem: ${problem}`);
    }
    known = problems;
  };
}

/** Shows the jobs as a few live lines on a terminal, and as plain ones anywhere else. */
export function runDisplay(
  reporter: StderrReporter,
  printStart: (summary: RunSummary) => void,
): Omit<RunContext, keyof JobContext> {
  let url: string | null = null;
  return {
    onStart(summary): void {
      url = summary.url;
      printStart(summary);
    },
    display: reporter.isTerminal
      ? { everyMs: REDRAW_INTERVAL_MS, show: (status) => reporter.redraw(liveLines(status, url)) }
      : { everyMs: LOG_INTERVAL_MS, show: plainLines(reporter) },
    onSummary: (job, summary) =>
      reporter.note(`${job}: ${JOB_COMMANDS[job]!.describe!(summary).replaceAll("\n", ". ")}`),
  };
}

export const runCommand: Command<typeof RUN_OPTIONS, RunSummary> = {
  usage: "run",
  help: "serve the site, and keep the census, the index and the rich list up to date",
  examples: ["", "--without crawl --no-history", "--watch watch.txt --notify https://example.org/hook"],
  options: RUN_OPTIONS,
  commonOptions: [
    "without",
    "noHistory",
    "watch",
    "notify",
    "notifyCommand",
    "bitcoinDir",
    "dataDir",
    "db",
    "host",
    "port",
  ],
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  describe: ({ network, url }) => `Running on ${network}${url === null ? "" : `. Open ${url}`} (Ctrl-C stops it)`,
  async run(options, context) {
    await runEverything(options, { ...context, ...runDisplay(context.reporter, context.printSummary) });
    return undefined;
  },
};
