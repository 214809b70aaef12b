/** Writes docs/reference.md, docs/tables.md, schema/ and systemd/ from their declarations. A test fails when they differ. */
import { join } from "node:path";
import { COMMANDS } from "../src/cli/commands.ts";
import { flagOf, type Option } from "../src/base/options.ts";
import { defaultOf, flagSyntax, GENERAL_OPTIONS } from "../src/cli/options/program.ts";
import { DEFAULT_UNIT_SETTINGS, unitFiles } from "../src/ops/units.ts";
import { CHECKOUT } from "./support/process.ts";
import { schemaFiles, tablesPage } from "./table_docs.ts";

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
  // A command may give a shared option another default. The first command's is the usual one.
  const shared = new Map<string, [string, Option]>();
  const all = [GENERAL_OPTIONS, ...COMMANDS.map(({ options }) => options)].flatMap(Object.entries<Option>);
  for (const [key, option] of all) if (option.group !== undefined) shared.getOrInsert(key, [key, option]);
  const commands = COMMANDS.flatMap(({ usage, help, options }) => {
    const own = Object.entries(options).filter(([key, option]) => shared.get(key)?.[1] !== option);
    const groups = [...new Set(Object.values(options).flatMap(({ group }) => group ?? []))]
      .map((name) => `[${name}](#${name.toLowerCase()}-options)`);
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
    ...[...Map.groupBy(shared.values(), ([, { group }]) => group)]
      .flatMap(([name, options]) => [`## ${name} options`, table(options)]),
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
