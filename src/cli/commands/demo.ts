import { runDemo } from "../../app/jobs/demo.ts";
import { DEMO_OPTIONS } from "../../app/options/ops_options.ts";
import type { Command } from "../command.ts";
import { runDisplay } from "./run.ts";

export const demoCommand: Command<typeof DEMO_OPTIONS> = {
  usage: "demo",
  help: "do what run does on a simulated network and node; off a terminal, end once every job has published",
  options: DEMO_OPTIONS,
  examples: [""],
  commonOptions: ["port", "dataDir"],
  run: (options, context) =>
    runDemo(options, {
      ...context,
      staysUp: context.humanReadable,
      ...runDisplay(context.reporter, ({ url }) =>
        context.printLine(`All of this is simulated. Open ${url} (Ctrl-C stops it)`)),
    }),
};
