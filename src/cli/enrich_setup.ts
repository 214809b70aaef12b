/** From `enrich`'s options to the parts of its job. */
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Clock } from "../base/clock.ts";
import { BitcensusError, LockHeldError, messageOf, UsageError } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { quoted } from "../base/text.ts";
import { Allowance } from "../enrich/allowance.ts";
import { ENRICH_STATE, EnrichState } from "../enrich/enrich_state.ts";
import { IpinfoProvider } from "../enrich/ipinfo.ts";
import { readIpsFile } from "../enrich/ips_file.ts";
import { because, step } from "../enrich/job.ts";
import { offlineProvider } from "../enrich/offline.ts";
import { nebulaPlan, type Plan } from "../enrich/plan.ts";
import type { Provider } from "../enrich/provider.ts";
import { CENSUS_QUERY, hoprQuery } from "../enrich/sources.ts";
import { openGeo } from "../geo/geo.ts";
import type { JobContext } from "./command.ts";
import { dataDirOf, geoFilesOf } from "./common_options.ts";
import { type EnrichValues, inheritedClickHouse, IPS_MAX } from "./enrich_options.ts";

const DEFAULT_RATES = { "ipinfo": 50_000, "ipinfo-lite": 0 };

export function sourceNameOf(options: EnrichValues): string {
  const { source, ipsFile, ipsQuery } = options;
  const refuse = (message: string): never => {
    throw because("source", new UsageError(message));
  };
  if (ipsFile !== undefined && ipsQuery !== undefined) refuse("Give --ips-file or --ips-query, not both");
  if ((ipsFile ?? ipsQuery) !== undefined) return ipsFile === undefined ? "ad-hoc" : "file";
  const onClickHouse = options.db?.startsWith("clickhouse") ?? inheritedClickHouse(options) !== undefined;
  const name = source ?? (onClickHouse ? "nebula" : "census");
  if (!["census", "nebula", "hopr"].includes(name)) {
    refuse(`--source must be census, nebula or hopr, not ${quoted(name)}`);
  }
  return name === "nebula" && !onClickHouse ? refuse("Nebula's visits are in ClickHouse. Name that store") : name;
}

export async function planOf(options: EnrichValues, nowMs: number): Promise<Plan> {
  const source = sourceNameOf(options);
  const maxIps = options.maxIps ?? (options.provider === "offline" ? IPS_MAX : 10_000);
  if (source === "nebula") return await step("window", () => nebulaPlan({ ...options, maxIps }, nowMs));
  if ((options.since ?? options.until ?? options.lookbackDays) !== undefined) {
    throw because("window", new UsageError("--since, --until and --lookback-days go with the Nebula source"));
  }
  const part = source === "file"
    ? await step("source", () => readIpsFile(options.ipsFile!))
    : options.ipsQuery ?? (source === "hopr" ? hoprQuery(options.hoprTable) : CENSUS_QUERY);
  return { source, recent: { parts: [part], maxIps } };
}

/** A token's allowance is one for all networks. A container's user may have no home, and then only a budget needs one. */
export function openEnrichState(options: EnrichValues, { reporter }: JobContext): EnrichState {
  let folder: string | undefined;
  try {
    return new EnrichState(folder = dataDirOf(options));
  } catch (error) {
    const used = folder !== undefined && statIfVisible(join(folder, `${ENRICH_STATE.job}.sqlite`)) !== undefined;
    if (error instanceof LockHeldError || used || options.dataDir !== undefined || options.monthlyBudget > 0) {
      throw error;
    }
    const own = join(tmpdir(), `bitcensus-${Deno.uid()}`);
    reporter.note(`Keeping the rate and unsaved answers in ${own}, which may not last. ${messageOf(error)}`);
    Deno.mkdirSync(own, { recursive: true, mode: 0o700 });
    if (Deno.lstatSync(own).uid !== Deno.uid()) throw error;
    return new EnrichState(own);
  }
}

export async function providerOf(
  options: EnrichValues,
  state: EnrichState,
  { signal, reporter, clock }: JobContext & { clock: Clock },
): Promise<Provider> {
  const { provider: name, ipinfoToken: token } = options;
  if (name === "offline") {
    const geo = await openGeo(geoFilesOf(options), reporter, signal);
    if (geo.databases.length > 0) return offlineProvider(geo);
    throw new BitcensusError("There is no geo database. Run `bitcensus geo update`, or name one with --geo-mmdb");
  }
  if (token === undefined) {
    throw because("auth", new BitcensusError(`${name} needs a token. Set IPINFO_API_TOKEN, or use --provider offline`));
  }
  const limits = { perDay: options.rateLimit ?? DEFAULT_RATES[name], perMonth: options.monthlyBudget };
  const settings = {
    ...{ name, token, baseUrl: options.ipinfoUrl, batches: !options.noBatch, attempts: options.maxRetries },
    ...{ timeoutMs: 1000 * options.requestTimeout, retryDelayMs: 1000 * options.retryDelay },
  };
  return new IpinfoProvider(settings, new Allowance(state, name, limits, clock), clock);
}
