import { Buffer } from "node:buffer";
import { NEVER, withTimeout } from "../../base/abort.ts";
import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { sendOnceClient } from "../../base/http_client.ts";
import { retry } from "../../base/retry.ts";
import type { UsageLimiter } from "./usage_limiter.ts";
import {
  errorIn,
  isQuotaError,
  jsonObjectIn,
  type LookupResult,
  readEntry,
  readReply,
  type Reply,
} from "./ipinfo_reply.ts";
import type { Answers, Provider } from "./provider.ts";

const BATCH_ENTRIES_MAX = 1000;
const REPLY_BYTES_MAX = 16e6;
const PAUSE_MS_MAX = 30_000;
const RETRY_AFTER_MS_MAX = 300_000;
const DEFAULT_URLS = { "ipinfo": "https://ipinfo.io", "ipinfo-lite": "https://api.ipinfo.io" };

export interface IpinfoSettings {
  readonly name: keyof typeof DEFAULT_URLS;
  readonly baseUrl: string | undefined;
  readonly token: string;
  readonly batches: boolean;
  readonly timeoutMs: number;
  /** The count includes the first attempt. */
  readonly attempts: number;
  readonly retryDelayMs: number;
}

/** There was no reply, or one that is worth retrying. */
class TransientError extends Error {
  readonly reply: Reply;

  constructor(reply: Reply) {
    super(reply.status === 0 ? reply.text : `HTTP ${reply.status}`);
    this.reply = reply;
  }
}

async function readLimitedBody(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > REPLY_BYTES_MAX) throw new Error("the reply is too large");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function isTransient({ status }: Reply): boolean {
  return !(status === 200 || (status >= 400 && status < 500 && status !== 429 && status !== 408));
}

function answersOf(results: readonly LookupResult[]): Answers {
  const failures = results.flatMap((result) => "row" in result ? [] : result);
  const worst = failures.find(({ refused }) => refused) ?? failures.find(({ overQuota }) => overQuota) ??
    failures.find(({ doubtful }) => doubtful === undefined) ?? failures[0];
  return {
    asked: results.length,
    rows: results.flatMap((result) => "row" in result ? result.row : []),
    doubtful: failures.flatMap(({ doubtful }) => doubtful ?? []),
    problem: worst?.problem,
    refused: worst?.refused,
    overQuota: worst?.overQuota,
  };
}

export class IpinfoProvider implements Provider {
  readonly name: IpinfoSettings["name"];
  readonly paid = true;
  readonly #settings: IpinfoSettings;
  readonly #limiter: UsageLimiter;
  readonly #clock: Clock;
  readonly #urls: { readonly single: string; readonly batch: string };
  #usesBatches: boolean;

  constructor(settings: IpinfoSettings, limiter: UsageLimiter, clock: Clock) {
    this.name = settings.name;
    this.#settings = settings;
    this.#limiter = limiter;
    this.#clock = clock;
    this.#usesBatches = settings.batches;
    const base = (settings.baseUrl ?? DEFAULT_URLS[this.name]).replace(/\/+$/, "");
    const root = base.replace(/\/(lite|lookup|plus)$/, "");
    this.#urls = this.name === "ipinfo"
      ? { single: base, batch: `${root}/batch` }
      : { single: `${root}/lite`, batch: `${root}/batch/lite` };
  }

  reset(): void {
    this.#usesBatches = this.#settings.batches;
  }

  batchSize(): number {
    return Math.min(this.#limiter.batchSize, this.#usesBatches ? BATCH_ENTRIES_MAX : 1);
  }

  async lookUp(ips: readonly string[], signal: AbortSignal): Promise<Answers> {
    try {
      const { reply, refund } = await this.#sendWithRetries(ips, signal);
      return ips.length === 1 ? answersOf([readReply(ips[0]!, reply)]) : this.#readBatch(ips, reply, refund);
    } catch (error) {
      if (!(error instanceof TransientError)) throw error;
      return { asked: ips.length, rows: [], problem: error.message, overQuota: error.reply.status === 429 };
    }
  }

  #readBatch(ips: readonly string[], reply: Reply, refund: () => void): Answers {
    const body = reply.status === 200 ? jsonObjectIn(reply.text) : undefined;
    if (body !== undefined && ips.some((ip) => Object.hasOwn(body, ip))) {
      return answersOf(ips.map((ip) => readEntry(ip, body[ip])));
    }
    const problem = errorIn(body);
    if (problem !== undefined && isQuotaError(problem) && !/batch/i.test(problem)) {
      return { asked: ips.length, rows: [], problem, overQuota: true };
    }
    // A plan without batch support fails like a bad token. Switch to single requests, which tell the two apart.
    this.#usesBatches = false;
    if (reply.status !== 200) refund();
    return { asked: 0, rows: [] };
  }

  /** Every attempt counts against the usage limits. */
  #sendWithRetries(ips: readonly string[], signal: AbortSignal): Promise<{ reply: Reply; refund(): void }> {
    const { attempts, retryDelayMs } = this.#settings;
    return retry(async () => {
      const refund = await this.#limiter.spend(ips.length, signal);
      const reply = await this.#request(ips);
      if (isTransient(reply)) throw new TransientError(reply);
      return { reply, refund };
    }, {
      clock: this.#clock,
      signal,
      delayMs: ({ error, attempt }) => {
        if (!(error instanceof TransientError) || attempt >= attempts || this.#limiter.budgetLeft < ips.length) return;
        const { status, retryAfter } = error.reply;
        const retryAfterMs = /^\d+$/.test(retryAfter ?? "") ? 1000 * Number(retryAfter) : retryDelayMs;
        const quotaMs = status === 429 ? Math.min(retryAfterMs, RETRY_AFTER_MS_MAX) : 0;
        return quotaMs + Math.min(retryDelayMs * attempt, PAUSE_MS_MAX);
      },
    });
  }

  async #request(ips: readonly string[]): Promise<Reply> {
    const { token, timeoutMs } = this.#settings;
    const headers = { "Authorization": `Bearer ${token}`, "Accept": "application/json" };
    const isSingle = ips.length === 1;
    const url = isSingle ? `${this.#urls.single}/${ips[0]}` : this.#urls.batch;
    const request = isSingle
      ? { headers }
      : { method: "POST", headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(ips) };
    try {
      return await withTimeout(timeoutMs, NEVER, async (signal) => {
        using client = sendOnceClient();
        const response = await fetch(url, { ...request, redirect: "manual", signal, client });
        // Error messages may echo the token, so mask it.
        const text = (await readLimitedBody(response)).replace(
          /"(?:error|message|title)"\s*:\s*"(?:[^"\\]|\\.)*"/g,
          (field) => field.replaceAll(token, "***"),
        );
        return {
          status: response.status,
          text,
          contentType: response.headers.get("content-type"),
          retryAfter: response.headers.get("retry-after"),
        };
      });
    } catch (error) {
      return { status: 0, text: messageOf((error as Error).cause ?? error) };
    }
  }
}
