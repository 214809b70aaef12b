import { type SystemdSummary, writeSystemdUnits } from "../../app/jobs/systemd.ts";
import { SYSTEMD_OPTIONS } from "../../app/options/ops_options.ts";
import type { Command } from "../command.ts";
import { lines } from "../words.ts";

export const systemdCommand: Command<typeof SYSTEMD_OPTIONS, SystemdSummary> = {
  usage: "systemd <dir>",
  help: "write a systemd unit for run, and an example env file, into a folder",
  options: SYSTEMD_OPTIONS,
  examples: ["/etc/systemd/system --user bitcoin --bitcoin-dir /var/lib/bitcoind"],
  run: writeSystemdUnits,
  describe: ({ written_to, files }) =>
    lines(
      `Wrote ${files.join(" and ")} to ${written_to}`,
      "From /etc/systemd/system, start it with: sudo systemctl enable --now bitcensus",
    ),
};
