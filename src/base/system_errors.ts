/** Gives the errors of the OS a path and a remedy. */
import { BitcensusError, codeOf, messageOf } from "./errors.ts";

const ANOTHER_PLACE = "or name another place";
/** By what the OS or SQLite says. The runtime's errors do not all have a code. */
const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [/no space left|quota exceeded|disk is full/i, "Make room on that disk, then run the same command"],
  [/read-only file system/i, `Mount it for writing, ${ANOTHER_PLACE}`],
  [/permission denied|not permitted|readonly database/i, `Run as a user who has that right, ${ANOTHER_PLACE}`],
  [/unable to open database/i, "Check that its folder exists, and that this user may write there"],
  [/no such file|not a directory|is a directory|file exists|name too long|symbolic links/i, "Check the path"],
  [/too many open files/i, "Raise the limit, with ulimit -n or LimitNOFILE"],
  [/file too large/i, "The disk or ulimit -f allows no file so large. Name another place"],
  [/not a database|malformed/i, "It is damaged, or is another program's. Restore a backup, or move it away"],
  [/no locks|not supported|not implemented|invalid argument/i, "That disk cannot do this. Name a place on a local one"],
  [
    /input\/output error|I\/O error|stale file handle/i,
    "Check that disk, its room and its mount, then run the same command",
  ],
  [/cannot allocate|temporarily unavailable/i, "Free some memory, or give a smaller --memory or fewer --workers"],
];

const remedyOf = (cause: unknown): string | undefined =>
  REMEDIES.find(([pattern]) => pattern.test(reasonOf(cause)))?.[1];

/** What went wrong, without the call and the path that the runtime adds. */
export function reasonOf(cause: unknown): string {
  return messageOf(cause).replace(/ \(os error \d+\).*/s, "");
}

/** The reason, and the remedy if one is known. */
export function explained(cause: unknown): string {
  return [reasonOf(cause), remedyOf(cause) ?? []].flat().join(". ");
}

/** `action` is a verb, and what the file is if that helps: "write", or "read the env file". */
export function fileError(action: string, path: string, cause: unknown): BitcensusError {
  const subject = `Cannot ${action} ${path}: `;
  if (cause instanceof BitcensusError && cause.message.startsWith(subject)) return cause;
  return new BitcensusError(subject + explained(cause), { cause });
}

/** Any other error stays as it is. A call that is given a path quotes it in its error. */
export function withSystemRemedy(error: unknown): unknown {
  const isSystems = !(error instanceof BitcensusError) &&
    (/\(os error \d+\)/.test(messageOf(error)) || /^E[A-Z]+$/.test(codeOf(error) ?? ""));
  const remedy = isSystems ? remedyOf(error) : undefined;
  if (remedy === undefined) return error;
  return new BitcensusError(`${messageOf(error).replace(/ \(os error \d+\)/, "")}. ${remedy}`, { cause: error });
}
