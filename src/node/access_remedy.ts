import { dirname, resolve } from "node:path";
import { statIfVisible } from "../base/files.ts";
import { shellWord } from "../base/text.ts";

function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [...foldersAbove(parent), parent];
}

/**
 * Returns the `setfacl` command, if one is needed, that lets a user traverse the folders above `path` without listing
 * them.
 */
export function traverseAclCommands(uid: number, path: string): string[] {
  const closed = foldersAbove(resolve(path)).filter((folder) => {
    const found = statIfVisible(folder);
    return found === undefined || (found.uid !== uid && (found.mode! & 0o001) === 0);
  });
  return closed.length === 0 ? [] : [`setfacl -m u:${uid}:x ${closed.map(shellWord).join(" ")}`];
}
