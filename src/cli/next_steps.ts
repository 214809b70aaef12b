/** Suggests the commands that may follow a job, with the flags that they need in order to run as printed. */
import { flagOf } from "../base/options.ts";
import { aligned, shellWord } from "../base/text.ts";
import { type NextStep, splitUsage } from "./command.ts";
import { COMMANDS } from "./commands.ts";
import type { Flags } from "./options/environment.ts";
import { GENERAL_OPTIONS } from "./options/program.ts";

/** The flags in these groups say where the node, the results and an unfinished build's files are. */
const FORWARDED_GROUPS = ["Network", "Data", "Store", "Node", "Geo", "Work", "General"];
const URL_WITHOUT_LOGIN = /^(sqlite:|\w+:\/\/)[^@?]*$/;

/** Returns the typed flags that the next command needs too. A secret is left for the reader to fill in. */
function flagsFor(name: string, typed: Flags): string[] {
  const { options } = COMMANDS.find((command) => splitUsage(command).name === name)!;
  const shared = Object.entries({ ...options, ...GENERAL_OPTIONS }).filter(([, { group }]) =>
    FORWARDED_GROUPS.includes(group!)
  );
  return shared.flatMap(([key, { secret, placeholder }]) => {
    const flag = flagOf(key);
    const given = (typed.get(flag) ?? []).map((value) => {
      if (placeholder === undefined) return flag;
      const isSafe = !secret || placeholder === "url" && URL_WITHOUT_LOGIN.test(value);
      return `${flag} ${isSafe ? shellWord(value) : placeholder.toUpperCase()}`;
    });
    return [...given, ...(typed.get(`${flag}-file`) ?? []).map((path) => `${flag}-file ${shellWord(path)}`)];
  });
}

export function nextStepsText(steps: readonly NextStep[], typed: Flags): string {
  const rows = steps.map(([command, purpose]) => [
    ["  bitcensus", command, ...flagsFor(command.split(" ")[0]!, typed)].join(" "),
    `# ${purpose}`,
  ]);
  return rows.length === 0 ? "" : `\n\nNext:\n${aligned(rows)}`;
}
