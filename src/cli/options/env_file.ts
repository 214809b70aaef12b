import { parseEnv } from "node:util";
import { messageOf, UsageError } from "../../base/errors.ts";
import { contentLines, hasBadBytes, LINE_BREAK, NOT_UTF8, readText } from "../../base/text.ts";

const ENV_FILE_BYTES_MAX = 1_000_000;

/** Reads `NAME=value` lines. An error gives a bad line's number but not its text, which may hold a secret. */
export function readEnvFile(path: string): Map<string, string> {
  let text: string;
  try {
    text = readText(path, "env file", ENV_FILE_BYTES_MAX, { allowsBadBytes: true });
  } catch (error) {
    throw new UsageError(messageOf(error), { cause: (error as Error).cause });
  }
  const variables = new Map<string, string>();
  for (const line of contentLines(text.split(LINE_BREAK))) {
    const refuse = (problem: string): never => {
      throw new UsageError(`Cannot read the env file ${path}: line ${line.number} ${problem}`);
    };
    const [, name, typed = ""] = /^(?:export\s+)?([A-Za-z_]\w*)\s*=(.*)$/.exec(line.text) ??
      refuse("is not NAME=value");
    if (/^\s*[“”‘’]/.test(typed)) refuse("has curly quotes; use straight ones");
    const isQuoted = /^\s*["']/.test(typed);
    if (isQuoted && !/^\s*("[^"]*"|'[^']*')\s*(#.*)?$/.test(typed)) refuse("has a quote that does not end its value");
    // parseEnv would cut an unquoted `pass#word` at the `#`, which systemd and shells do not.
    const value = isQuoted ? parseEnv(`VALUE=${typed.trim()}`).VALUE ?? "" : typed.replace(/\s#.*/, "").trim();
    if (hasBadBytes(value)) refuse(NOT_UTF8);
    variables.set(name!, value);
  }
  return variables;
}
