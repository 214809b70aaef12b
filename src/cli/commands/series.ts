import { SERIES_OPTIONS } from "../../app/options/output_options.ts";
import { seriesWith } from "../../app/questions/figures.ts";
import { SERIES_NAMES } from "../../queries/series/list.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";
import { defaultFormat, rowsText } from "../table_output.ts";

export const seriesCommand: Command<typeof SERIES_OPTIONS> = {
  usage: "series [name]",
  help: "show a figure over time, or list the series and their definitions",
  options: SERIES_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context, name) {
    const result: { items: readonly object[]; note?: string } = name === ""
      ? { items: SERIES_NAMES }
      : await seriesWith(options, context, name);
    const format = options.format ?? defaultFormat();
    if (result.note !== undefined) context.reporter.note(result.note);
    if (format === "json") return result;
    if (result.items.length > 0) context.printLine(rowsText(result.items, format));
    else if (result.note === undefined) {
      context.reporter.note("Nothing that was asked for was measured between those dates");
    }
    return undefined;
  },
};
