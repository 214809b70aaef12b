/** Gives the errors of the OS a path and a remedy. */
import { BitcensusError, codeOf, messageOf } from "./errors.ts";

const ANOTHER_PLACE = "or name another place";
/** The patterns match the message from the OS or SQLite, because not all of the runtime's errors have a code. */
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

/** Returns the error's message without the system call and the path that the runtime appends. */
export function reasonOf(cause: unknown): string {
  return messageOf(cause).replace(/ \(os error \d+\).*/s, "");
}

/** Returns the error's reason, followed by its remedy if one is known. */
export function reasonAndRemedy(cause: unknown): string {
  return [reasonOf(cause), remedyOf(cause) ?? []].flat().join(". ");
}

/** `action` is a verb, with the kind of file if that helps, such as "write" or "read the env file". */
export function fileError(action: string, path: string, cause: unknown): BitcensusError {
  const subject = `Cannot ${action} ${path}: `;
  if (cause instanceof BitcensusError && cause.message.startsWith(subject)) return cause;
  return new BitcensusError(subject + reasonAndRemedy(cause), { cause });
}

/** Adds a remedy to an OS error, whose message already names the path. Any other error is returned unchanged. */
export function withSystemRemedy(error: unknown): unknown {
  const isOsError = !(error instanceof BitcensusError) &&
    (/\(os error \d+\)/.test(messageOf(error)) || /^E[A-Z]+$/.test(codeOf(error) ?? ""));
  const remedy = isOsError ? remedyOf(error) : undefined;
  if (remedy === undefined) return error;
  return new BitcensusError(`${messageOf(error).replace(/ \(os error \d+\)/, "")}. ${remedy}`, { cause: error });
}
