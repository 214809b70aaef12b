import { silentReporter } from "../../src/base/reporter.ts";
import { runEnrichJob } from "../../src/app/jobs/enrich.ts";
import { ENRICH_OPTIONS } from "../../src/app/options/enrich_options.ts";
import { completeOptions } from "../../src/base/options.ts";
import { SimulatedIpinfo } from "../../src/sim/ipinfo.ts";
import { never } from "./fixtures.ts";
import { emptyStore, type Engine } from "./stores.ts";

export const NOW = Date.parse("2026-09-07T12:00:00Z");
export const ips = (count: number, first = 0) =>
  Array.from({ length: count }, (_, at) => `11.0.${first + at >> 8}.${first + at & 255}`);

/** A fake clock whose `sleep` advances the time and returns at once. */
export function jumpingClock(nowMs = NOW) {
  const clock = {
    nowMs,
    slept: [] as number[],
    wallMs: () => clock.nowMs,
    monotonicMs: () => clock.nowMs,
    sleep: (ms: number, signal?: AbortSignal) =>
      Promise.try(() => {
        signal?.throwIfAborted();
        clock.slept.push(ms);
        clock.nowMs += ms;
      }),
  };
  return clock;
}

/** A store, a simulated service and a clock, and ways to run `enrich` on them. */
export async function enrichRig(engine: Engine) {
  const store = await emptyStore(engine);
  const service = new SimulatedIpinfo();
  const [clock, lines, logDir] = [jumpingClock(), [], store.folder.at("logs")];
  return {
    store,
    service,
    clock,
    lines,
    flags: [...store.flags, "--log-dir", logDir, "--ipinfo-url", service.url],
    env: { IPINFO_API_TOKEN: service.token, IPINFO_RATE_LIMIT: "0" },
    file: (list: string[]) => store.folder.write("ips.txt", list.join("\n")),
    log: (name: string) => Deno.readTextFileSync(`${logDir}/${name}`),
    asked: () => service.requests.splice(0).flatMap((request) => request.ips),
    saved: async (table = "ipinfo") => (await store.sql(`SELECT ip FROM ${table}`)).map(({ ip }) => ip).sort(),
    /** Resolves to the last line printed, be it a summary or a failure. */
    async run(options = {}, signal = never) {
      const asking = { ipinfoUrl: service.url, ipinfoToken: service.token, rateLimit: 0 };
      const given = { db: store.db, dataDir: store.dataDir, logDir, ...asking, ...options };
      const onEvent = (event: object) => lines.push(event);
      const before = lines.length;
      await runEnrichJob(completeOptions(ENRICH_OPTIONS, given), { signal, reporter: silentReporter, clock, onEvent })
        .catch((error) => lines.length > before || Promise.reject(error));
      return lines.at(-1);
    },
    async [Symbol.asyncDispose]() {
      await service[Symbol.asyncDispose]();
      await store[Symbol.asyncDispose]();
    },
  };
}
