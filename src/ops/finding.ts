import { BitcensusError } from "../base/errors.ts";

/** `warn` means that the jobs run, but more slowly or with fewer results. `fail` means that a job would not run. */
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

/** Splits an error's message into the cause, which is its first sentence, and the remedy, which is the rest. */
export function findingOf(check: string, verdict: Finding["verdict"], message: string): Finding {
  const [, detail = message, remedy = null] = /^(.*?)\. ([A-Z].*)$/s.exec(message) ?? [];
  return { check, verdict, detail, remedy };
}

/** Runs a job's own check, and turns its error into a finding. */
export async function runCheck(
  check: string,
  work: () => Finding[] | Promise<Finding[]>,
  verdict: Finding["verdict"] = "fail",
): Promise<Finding[]> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof BitcensusError)) throw error;
    return [findingOf(check, verdict, error.message)];
  }
}
