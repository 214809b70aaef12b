/** Keeps every job going, each in a child process with the job's own lock and state. */
import { systemClock } from "../../base/clock.ts";
import { UsageError } from "../../base/errors.ts";
import { silentReporter } from "../../base/reporter.ts";
import { repeatUntilStopped } from "../../base/retry.ts";
import { allOnceSettled } from "../../base/settled.ts";
import { type Network, NETWORKS } from "../../bitcoin/networks.ts";
import { LoginRefusedError } from "../../node/errors.ts";
import type { NodeAddress } from "../../node/config/locate.ts";
import { NodeProxy } from "../../node/rpc/proxy.ts";
import { RunState } from "../../ops/run_state.ts";
import { readStatus, type Status } from "../../ops/status.ts";
import { readPoolsFile } from "../../queries/pools_file.ts";
import { describeTarget } from "../../store/target.ts";
import type { JobContext } from "../context.ts";
import { networkToDial } from "../find_network.ts";
import { RUN_OPTIONS, type RunValues } from "../options/run_options.ts";
import type { ServeSummary } from "../outputs/serve.ts";
import { openQuestionContext } from "../question_context.ts";
import { Redactor } from "../redact.ts";
import { dialSettingsOf } from "../settings/dial_settings.ts";
import { geoFilesOf } from "../settings/geo_files.ts";
import { storageLocationFor, storageSettingsOf } from "../settings/places.ts";
import { keepAlerting, receiversOf } from "./alerting.ts";
import { type Box, confinedAccess } from "./box.ts";
import { indexRule, richListRule } from "./coin_rules.ts";
import { keepGoing, type Supervision } from "./keep_going.ts";
import { type NodeCheck, NodeChecker } from "./node_check.ts";
import { crawlRule, enrichRule, geoRule, serveRule } from "./node_rules.ts";

const NODE_CHECK_MS = { ready: 2000, waiting: 500 };
const NO_LANDLOCK =
  "This kernel has no Landlock, so it does not keep the crawler and the server from the node's wallets";

/** `run` prints this once the site is up. `url` is null without the server. */
export interface RunSummary extends Omit<ServeSummary, "url"> {
  readonly url: string | null;
}

export interface RunContext extends JobContext {
  onStart?(summary: RunSummary): void;
  /** This is called with the summary of each run of a job. */
  onSummary?(job: string, summary: object): void;
  /** `show` is called this often. */
  readonly display?: { readonly everyMs: number; show(status: Status): void };
}

interface Running extends RunContext {
  /** The server keeps the port that it first took, so that no restart moves the site. */
  readonly site: { port: number };
}

/** Refuses at the start what would otherwise make a job fail again and again. */
function checkOptions(options: RunValues): void {
  if (options.history && options.noHistory) throw new UsageError("Give --history or --no-history, not both");
  if (options.watch !== undefined && (options.notify ?? options.notifyCommand) === undefined) {
    throw new UsageError("--watch needs somewhere to send its alerts. Give --notify or --notify-command");
  }
  dialSettingsOf(options);
  if (options.poolsFile !== undefined) readPoolsFile(options.poolsFile);
}

function addressIn({ address, isAbsent, error }: NodeCheck): NodeAddress {
  if (address !== undefined) return address;
  // To a confined job, a box with no node must not look like one whose node is down.
  throw isAbsent ? new LoginRefusedError("There is no node") : error;
}

function startJobs(box: Box, state: RunState, context: Running): Promise<void>[] {
  const { options, location, results } = box;
  const { reporter, display, site } = context;
  const redactor = new Redactor().addOptions(RUN_OPTIONS, options);
  const summary = { network: location.network.id, store: describeTarget(location.target), url: null };
  let hasListened = false;
  let hasWarned = false;
  const supervision: Supervision = {
    signal: context.signal,
    reporter,
    state,
    folders: location,
    redact: (text) => redactor.redact(text),
    onSummary(job, jobSummary) {
      if (job !== "serve") return context.onSummary?.(job, jobSummary);
      const served = jobSummary as ServeSummary;
      if (!hasListened) context.onStart?.(served);
      hasListened = true;
      site.port ||= Number(new URL(served.url).port);
    },
    onNoLandlock() {
      if (!hasWarned) reporter.note(NO_LANDLOCK);
      hasWarned = true;
    },
  };
  if (options.without.includes("serve")) context.onStart?.(summary);
  const rules = [
    serveRule(box, site),
    geoRule(box),
    crawlRule(box, state),
    indexRule(box),
    richListRule(box, state),
    enrichRule(box),
  ].filter(({ name }) => !options.without.includes(name));
  const receivers = receiversOf(options);
  const showStatus = async (): Promise<number> => {
    display!.show((await readStatus(results, { folders: location, isLenient: true })).status);
    return display!.everyMs;
  };
  return [
    ...rules.map((rule) => keepGoing(rule, supervision)),
    ...receivers.length > 0 ? [keepAlerting(box, supervision, receivers)] : [],
    ...display
      ? [repeatUntilStopped(showStatus, { ...context, clock: systemClock, pauseAfter: () => display.everyMs })]
      : [],
  ];
}

/** Runs the jobs until the signal aborts, or until the node answers from another network, which is then returned. */
async function runOnNetwork(
  options: RunValues,
  known: Network | undefined,
  context: Running,
): Promise<Network | undefined> {
  const storage = storageSettingsOf(options);
  const location = storageLocationFor(storage, known ?? NETWORKS.mainnet);
  const access = confinedAccess({ options, location });
  using state = new RunState(location.networkFolder, context.reporter);
  // A confined job can be given only the folders that exist when it starts.
  for (const folder of [geoFilesOf(options, () => location.dataFolder).geoDir, ...access.write]) {
    Deno.mkdirSync(folder, { recursive: true });
  }
  const stop = new AbortController();
  const signal = AbortSignal.any([context.signal, stop.signal]);
  using checker = new NodeChecker(storage.node, location.network);
  let node = await checker.check(signal);
  await using resources = new AsyncDisposableStack();
  const box: Box = {
    options,
    location,
    isNetworkGuessed: known === undefined,
    results: openQuestionContext({ ...location, node: storage.node }, { signal, reporter: silentReporter }, resources),
    proxy: resources.use(new NodeProxy(() => addressIn(node))),
    access,
    node: () => node,
  };
  let found: Network | undefined;
  const watchNode = async (): Promise<number> => {
    const check = await checker.check(signal);
    if (check.network === undefined || check.network.id === known?.id) node = check;
    else {
      found = check.network;
      stop.abort();
    }
    return node.wait === undefined ? NODE_CHECK_MS.ready : NODE_CHECK_MS.waiting;
  };
  const loops = [
    repeatUntilStopped(watchNode, { ...context, signal, clock: systemClock, pauseAfter: () => NODE_CHECK_MS.ready }),
    ...startJobs(box, state, { ...context, signal }),
  ];
  await allOnceSettled(loops.map((loop) => loop.finally(() => stop.abort())));
  return found;
}

/** Resolves once the signal has aborted, and every job has stopped at a checkpoint. */
export async function runEverything(options: RunValues, context: RunContext): Promise<void> {
  checkOptions(options);
  let network = await networkToDial(storageSettingsOf(options));
  const site = { port: options.port };
  while (!context.signal.aborted) {
    network = await runOnNetwork(options, network, { ...context, site }).catch((error) =>
      error === context.signal.reason ? undefined : Promise.reject(error)
    );
    if (network !== undefined) context.reporter.note(`The node is on ${network.id}, so the jobs start again for that`);
  }
}
