import { join, resolve } from "node:path";
import { BitcensusError } from "../../base/errors.ts";
import { isDenied, namesIn, replaceFile, statIfVisible } from "../../base/files.ts";
import { fileError } from "../../base/system_errors.ts";
import { unitFiles } from "../../ops/units.ts";
import { findWallets } from "../../ops/wallets.ts";
import type { JobContext } from "../context.ts";
import type { SYSTEMD_OPTIONS } from "../options/ops_options.ts";
import type { Values } from "../../base/options.ts";
import { writeStream } from "../streams.ts";

export interface SystemdSummary {
  readonly written_to: string;
  readonly files: readonly string[];
}

export async function writeSystemdUnits(
  options: Values<typeof SYSTEMD_OPTIONS>,
  { reporter }: JobContext,
  path: string,
): Promise<SystemdSummary> {
  const { user, executable, bitcoinDir, bitcoinConf, force } = options;
  if (isDenied(join(bitcoinDir, "wallets"))) {
    reporter.note(`This user may not look in ${bitcoinDir}, so only wallets in the usual places are hidden`);
  }
  const folder = resolve(path);
  const earlier = namesIn(folder).filter((name) => /^bitcensus-[a-z-]+\.(service|timer)$/.test(name));
  if (earlier.length > 0) {
    reporter.note(
      `These units would take the jobs' locks and the site's port. Before you start the new one, run: sudo systemctl disable --now ${
        earlier.join(" ")
      }`,
    );
  }
  const wallets = findWallets({ bitcoinDir, bitcoinConf });
  const files = unitFiles({ user, executable, bitcoinDir, bitcoinConf, wallets });
  const edited = [...files].filter(([name, content]) =>
    statIfVisible(join(folder, name)) !== undefined && Deno.readTextFileSync(join(folder, name)) !== content
  ).map(([name]) => name);
  if (edited.length > 0 && !force) {
    throw new BitcensusError(`Nothing is written: ${folder} has another ${edited.join(", ")}. --force replaces them`);
  }
  await Deno.mkdir(folder, { recursive: true }).catch((cause) => {
    throw fileError("write in", folder, cause);
  });
  for (const [name, content] of files) await replaceFile(join(folder, name), (file) => writeStream(file, content));
  return { written_to: folder, files: [...files.keys()] };
}
