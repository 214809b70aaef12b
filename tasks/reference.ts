/** Writes docs/reference.md, docs/tables.md, schema/ and systemd/ from their declarations. A test fails when they differ. */
import { join } from "node:path";
import { COMMANDS } from "../src/cli/commands.ts";
import {
  DATA_OPTIONS,
  GEO_OPTIONS,
  NETWORK_OPTIONS,
  NODE_OPTIONS,
  SNAPSHOT_OPTIONS,
  WORK_OPTIONS,
} from "../src/app/options/common_options.ts";
import { DIAL_OPTIONS } from "../src/app/options/dial_options.ts";
import { BUILD_OPTIONS } from "../src/app/options/index_options.ts";
import { flagOf, type Option, type Options } from "../src/base/options.ts";
import { defaultOf, ENV_FILE_OPTION, flagSyntax } from "../src/cli/options/program.ts";
import { STORE_OPTIONS } from "../src/app/options/store_options.ts";
import { DEFAULT_UNIT_SETTINGS, unitFiles } from "../src/ops/units.ts";
import { CHECKOUT } from "./support/process.ts";
import { schemaFiles, tablesPage } from "./table_docs.ts";

const SHARED: Readonly<Record<string, Options>> = {
  Data: { ...DATA_OPTIONS, envFile: ENV_FILE_OPTION },
  Network: NETWORK_OPTIONS,
  Store: STORE_OPTIONS,
  Node: NODE_OPTIONS,
  Dial: DIAL_OPTIONS,
  Snapshot: SNAPSHOT_OPTIONS,
  Build: BUILD_OPTIONS,
  Work: WORK_OPTIONS,
  Geo: GEO_OPTIONS,
};

function table(options: readonly [string, Option][]): string {
  const code = (text: string | undefined): string => text === undefined ? "" : `\`${text}\``;
  const rows = options.map(([key, option]) => {
    const notes = `${option.repeatable ? " (repeatable)" : ""}${option.secret ? " (secret)" : ""}`;
    const cells = [
      code(flagSyntax(flagOf(key), option)),
      option.help + notes,
      code(defaultOf(option)),
      option.variables.map(code).join(", "),
    ];
    return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  });
  return ["| Flag | Meaning | Default | Variables |", "| --- | --- | --- | --- |", ...rows].join("\n");
}

function referencePage(): string {
  const shared = new Set(Object.values(SHARED).flatMap((options) => Object.values(options)));
  const commands = COMMANDS.flatMap(({ usage, help, options }) => {
    const own = Object.entries(options).filter(([, option]) => !shared.has(option));
    const groups = Object.entries(SHARED).filter(([, group]) =>
      Object.values(group).some((option) => Object.values(options).includes(option))
    )
      .map(([name]) => `[${name}](#${name.toLowerCase()}-options)`);
    const intro = `${help[0]!.toUpperCase()}${help.slice(1)}. ${
      groups.length > 0 ? `Shared options: ${groups.join(", ")}.` : ""
    }`.trim();
    return [`## \`${usage}\``, intro, ...own.length > 0 ? [table(own)] : []];
  });
  return [
    "<!-- deno-fmt-ignore-file -->\n<!-- Written by `deno task reference`. -->",
    "# Commands and options",
    "[Configuration](configuration.md) says how flags, variables, env files and secrets combine. " +
    "The value of an option that takes a `<name>` from a list, such as `--network`, may be in any case.",
    ...commands,
    ...Object.entries(SHARED).flatMap(([name, options]) => [`## ${name} options`, table(Object.entries(options))]),
  ].join("\n\n") + "\n";
}

/** Each generated file's text, by path. */
export function generatedFiles(): Map<string, string> {
  const units = [...unitFiles(DEFAULT_UNIT_SETTINGS)].map(([name, text]) =>
    [join(CHECKOUT, "systemd", name), text] as const
  );
  return new Map([
    [join(CHECKOUT, "docs", "reference.md"), referencePage()],
    [join(CHECKOUT, "docs", "tables.md"), tablesPage()],
    ...schemaFiles().map(([path, text]) => [join(CHECKOUT, path), text] as const),
    ...units,
  ]);
}

if (import.meta.main) generatedFiles().forEach((text, path) => Deno.writeTextFileSync(path, text));
