import { Buffer } from "node:buffer";
import { withTimeout } from "../base/abort.ts";
import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { sendOnceClient } from "../base/http_client.ts";
import type { Allowance } from "./allowance.ts";
import { type Entry, isObject, readEntry } from "./ipinfo_reply.ts";
import { type Answers, ipRow, type Provider } from "./provider.ts";

const BATCH_ENTRIES_MAX = 1000;
const REPLY_BYTES_MAX = 16e6;
const PAUSE_MS_MAX = 30_000;
const RETRY_AFTER_MS_MAX = 300_000;
const DEFAULT_URLS = { "ipinfo": "https://ipinfo.io", "ipinfo-lite": "https://api.ipinfo.io" };
const NEVER = new AbortController().signal;

export interface IpinfoSettings {
  readonly name: keyof typeof DEFAULT_URLS;
  readonly baseUrl: string | undefined;
  readonly token: string;
  readonly batches: boolean;
  readonly timeoutMs: number;
  /** In all, the first one included. */
  readonly attempts: number;
  readonly retryDelayMs: number;
}

interface Reply {
  /** 0 if there was none. */
  readonly status: number;
  readonly text: string;
  readonly retryAfter?: string | null;
}

async function readBounded(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    if ((bytes += chunk.length) > REPLY_BYTES_MAX) throw new Error("the reply is too large");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function decoded(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function isPassing({ status }: Reply): boolean {
  return !(status === 200 || (status >= 400 && status < 500 && status !== 429 && status !== 408));
}

function answersOf(entries: readonly Entry[]): Answers {
  const failures = entries.flatMap((entry) => "row" in entry ? [] : entry);
  const worst = failures.find(({ refused }) => refused) ?? failures[0];
  return { asked: entries.length, rows: entries.flatMap((entry) => "row" in entry ? entry.row : []), ...worst };
}

export class IpinfoProvider implements Provider {
  readonly name: IpinfoSettings["name"];
  readonly paid = true;
  readonly #settings: IpinfoSettings;
  readonly #allowance: Allowance;
  readonly #clock: Clock;
  readonly #urls: { readonly single: string; readonly batch: string };
  #batches: boolean;

  constructor(settings: IpinfoSettings, allowance: Allowance, clock: Clock) {
    this.name = settings.name;
    this.#settings = settings;
    this.#allowance = allowance;
    this.#clock = clock;
    this.#batches = settings.batches;
    const base = (settings.baseUrl ?? DEFAULT_URLS[this.name]).replace(/\/+$/, "");
    const root = base.replace(/\/(lite|lookup|plus)$/, "");
    this.#urls = this.name === "ipinfo"
      ? { single: base, batch: `${root}/batch` }
      : { single: `${root}/lite`, batch: `${root}/batch/lite` };
  }

  batchSize(): number {
    return Math.min(this.#allowance.batchSize, this.#batches ? BATCH_ENTRIES_MAX : 1);
  }

  async lookUp(ips: readonly string[], signal: AbortSignal): Promise<Answers> {
    const { reply, refund } = await this.#ask(ips, signal);
    const body = reply.status === 200 ? decoded(reply.text) : undefined;
    if (isPassing(reply)) {
      return { asked: ips.length, rows: [], trouble: reply.status === 0 ? reply.text : `HTTP ${reply.status}` };
    }
    if (ips.length === 1) return answersOf([this.#entryOf(ips[0]!, reply.status, body)]);
    if (body !== undefined && ips.some((ip) => Object.hasOwn(body, ip))) {
      return answersOf(ips.map((ip) => readEntry(ip, body[ip])));
    }
    // A plan without batches refuses them as it would a bad token. Single requests tell which it is.
    this.#batches = false;
    if (reply.status !== 200) refund();
    return { asked: 0, rows: [] };
  }

  #entryOf(ip: string, status: number, body: object | undefined): Entry {
    if (status === 401 || status === 403) return { trouble: `HTTP ${status}`, refused: true };
    if (status !== 200) return { row: ipRow(ip, { error: `API error: ${status}` }) };
    return body === undefined ? { row: ipRow(ip, { error: "API error: undecodable reply" }) } : readEntry(ip, body);
  }

  /** Every attempt counts against the allowance. */
  async #ask(ips: readonly string[], signal: AbortSignal): Promise<{ reply: Reply; refund(): void }> {
    const { attempts, retryDelayMs } = this.#settings;
    for (let attempt = 1;; attempt++) {
      const refund = await this.#allowance.spend(ips.length, signal);
      const reply = await this.#request(ips);
      if (!isPassing(reply) || attempt >= attempts || this.#allowance.left < ips.length) return { reply, refund };
      const askedMs = /^\d+$/.test(reply.retryAfter ?? "") ? 1000 * Number(reply.retryAfter) : retryDelayMs;
      const quotaMs = reply.status === 429 ? Math.min(askedMs, RETRY_AFTER_MS_MAX) : 0;
      await this.#clock.sleep(quotaMs + Math.min(retryDelayMs * attempt, PAUSE_MS_MAX), signal);
    }
  }

  async #request(ips: readonly string[]): Promise<Reply> {
    const { token, timeoutMs } = this.#settings;
    const headers = { "Authorization": `Bearer ${token}`, "Accept": "application/json" };
    const [url, request] = ips.length === 1 ? [`${this.#urls.single}/${ips[0]}`, { headers }] : [this.#urls.batch, {
      method: "POST",
      headers: { ...headers, "Content-Type": "application/json" },
      body: JSON.stringify(ips),
    }];
    try {
      return await withTimeout(timeoutMs, NEVER, async (signal) => {
        using client = sendOnceClient();
        const response = await fetch(url, { ...request, redirect: "manual", signal, client });
        // An error may quote the token that it refuses.
        const text = (await readBounded(response)).replace(
          /"(?:error|message|title)"\s*:\s*"(?:[^"\\]|\\.)*"/g,
          (field) => field.replaceAll(token, "***"),
        );
        return { status: response.status, text, retryAfter: response.headers.get("retry-after") };
      });
    } catch (error) {
      return { status: 0, text: messageOf((error as Error).cause ?? error) };
    }
  }
}
