import { BitcensusError } from "../base/errors.ts";

/** `warn`: the jobs run, but slower or with less. `fail`: one of them would not run. */
export interface Finding {
  readonly check: string;
  readonly verdict: "ok" | "warn" | "fail";
  readonly detail: string;
  readonly remedy: string | null;
}

export function ok(check: string, detail: string): Finding {
  return { check, verdict: "ok", detail, remedy: null };
}

export function warn(check: string, detail: string, remedy: string): Finding {
  return { check, verdict: "warn", detail, remedy };
}

export function fail(check: string, detail: string, remedy: string | null): Finding {
  return { check, verdict: "fail", detail, remedy };
}

/** Runs a job's own check. Its errors give the cause in their first sentence, and then the remedy. */
export async function attempt(
  check: string,
  work: () => Finding[] | Promise<Finding[]>,
  verdict: Finding["verdict"] = "fail",
): Promise<Finding[]> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof BitcensusError)) throw error;
    const [, detail = error.message, remedy = null] = /^(.*?)\. ([A-Z].*)$/s.exec(error.message) ?? [];
    return [{ check, verdict, detail, remedy }];
  }
}
