import { parseEnv } from "node:util";
import { messageOf, UsageError } from "../../base/errors.ts";
import { contentLines, readLenientText } from "../../base/text.ts";

const ENV_FILE_BYTES_MAX = 1_000_000;
const NOT_UTF8 = "is not UTF-8 text. Save it as UTF-8";

/** `KEY=value` lines. An error gives a bad line's number but not its text, which may hold a secret. */
export function readEnvFile(path: string): Map<string, string> {
  let text: string;
  try {
    text = readLenientText(path, "env file", ENV_FILE_BYTES_MAX);
  } catch (error) {
    throw new UsageError(messageOf(error), { cause: (error as Error).cause });
  }
  const variables = new Map<string, string>();
  for (const line of contentLines(text)) {
    const refuse = (problem: string): never => {
      throw new UsageError(`Cannot read the env file ${path}: line ${line.number} ${problem}`);
    };
    if (/^[^#]*\ufffd/.test(line.text)) refuse(NOT_UTF8);
    const [, name, value = ""] = /^(?:export\s+)?([A-Za-z_]\w*)\s*=(.*)$/.exec(line.text) ??
      refuse("is not NAME=value");
    if (/^\s*[“”‘’]/.test(value)) refuse("has curly quotes; use straight ones");
    const isQuoted = /^\s*["']/.test(value);
    if (isQuoted && !/^\s*("[^"]*"|'[^']*')\s*(#.*)?$/.test(value)) refuse("has a quote that does not end its value");
    // parseEnv would cut `pass#word` at the `#`, which systemd, shells and the predecessors do not.
    variables.set(name!, isQuoted ? parseEnv(`VALUE=${value.trim()}`).VALUE ?? "" : value.replace(/\s#.*/, "").trim());
    if (variables.get(name!)!.includes("\ufffd")) refuse(NOT_UTF8);
  }
  return variables;
}
