import { run } from "../../tasks/support/process.ts";
import type { CliOptions } from "./cli.ts";
import { until } from "./fixtures.ts";
import { serving } from "./site.ts";

/** These keep `run` on loopback. A test that wants geo data names a server of its own. */
export const LOCAL_VARIABLES = {
  BITCENSUS_CRAWL_ONLY: "127.0.0.0/8",
  BITCENSUS_CRAWL_NO_DNS: "1",
  BITCENSUS_CRAWL_GETADDR_TIMEOUT_MS: "200",
  BITCENSUS_CRAWL_RETRY_DELAY_MS: "50",
  BITCENSUS_GEO_URL: "http://127.0.0.1:1",
  BITCENSUS_MIN_FREE: "0",
};

/** Maps the name of each of a process's jobs to its id. */
export async function childrenOf(pid: number) {
  const listed = await run("ps", ["-ww", "-o", "pid=,args=", "--ppid", String(pid)]).catch(() => "");
  return new Map(Array.from(listed.matchAll(/^ *(\d+) .* run-job (\S+)$/gm), ([, id, job]) => [job, Number(id)]));
}

export async function isAlive(pid: number) {
  return /^[^Z]/.test(await run("ps", ["-o", "stat=", "-p", String(pid)]).catch(() => ""));
}

/** Starts `bitcensus run`, and waits for its site. */
export async function running(flags: string[], options: CliOptions = {}) {
  const site = await serving(flags, { ...options, env: { ...LOCAL_VARIABLES, ...options.env } }, "run");
  const untilTrue = (test, what: string) =>
    until(async () => await test() || !await new Promise((resolve) => setTimeout(resolve, 100, true)), what).catch(
      (error) => {
        throw new Error(`${error.message}. The log:\n${site.seen.stderr}`);
      },
    );
  return {
    ...site,
    until: untilTrue,
    /** Resolves to the first status that passes the test. The server may be restarting meanwhile. */
    async status(test = (_status) => true) {
      let status;
      await untilTrue(async () => {
        status = (await site.get("/v1/status").catch(() => undefined))?.json;
        return status?.jobs && test(status);
      }, String(test));
      return status;
    },
    said: (pattern: RegExp) => untilTrue(() => pattern.test(site.seen.stderr), String(pattern)),
    [Symbol.asyncDispose]: async () => void await site.kill("SIGTERM"),
  };
}
