import { join, resolve } from "node:path";
import { BitcensusError, messageOf } from "../base/errors.ts";
import { replaceFile, statIfVisible } from "../base/files.ts";
import { unitFiles, USUAL_PLACES } from "../ops/units.ts";
import type { Command } from "./command.ts";
import { must, text, toggle } from "./options.ts";
import { writeStream } from "./streams.ts";

/** systemd gives spaces, quotes, % and $ meanings of their own. */
const PLAIN_PATH = must("an absolute path of letters, digits and / . _ - + @", (value) => /^\/[\w/.+@-]+$/.test(value));

const SYSTEMD_OPTIONS = {
  user: text("name", "the user that the jobs run as, best the node's own", {
    fallback: USUAL_PLACES.user,
    check: must("a user's name", (value) => /^\w[\w.-]*$/.test(value)),
  }),
  bitcoinDir: text("path", "the node's data folder", { fallback: USUAL_PLACES.bitcoinDir, check: PLAIN_PATH }),
  executable: text("path", "where bitcensus is installed", { fallback: USUAL_PLACES.executable, check: PLAIN_PATH }),
  force: toggle("replace files that differ"),
};

export const systemdCommand: Command<typeof SYSTEMD_OPTIONS> = {
  usage: "systemd <dir>",
  help: "write the systemd units, timers and an example env file into a folder",
  options: SYSTEMD_OPTIONS,
  async run(options, _context, operand) {
    const [folder, files] = [resolve(operand), unitFiles(options)];
    const edited = [...files].filter(([name, content]) =>
      statIfVisible(join(folder, name)) !== undefined && Deno.readTextFileSync(join(folder, name)) !== content
    ).map(([name]) => name);
    if (edited.length > 0 && !options.force) {
      throw new BitcensusError(`Nothing is written: ${folder} has another ${edited.join(", ")}. --force replaces them`);
    }
    await Deno.mkdir(folder, { recursive: true }).catch((cause) => {
      throw new BitcensusError(`Cannot write in ${folder}: ${messageOf(cause)}`, { cause });
    });
    for (const [name, content] of files) await replaceFile(join(folder, name), (file) => writeStream(file, content));
    return { written_to: folder, files: [...files.keys()] };
  },
};
