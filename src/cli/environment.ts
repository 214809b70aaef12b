import { join } from "node:path";
import { messageOf, UsageError } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import type { Reporter } from "../base/reporter.ts";
import { readText } from "../base/text.ts";
import { readEnvFile } from "./env_file.ts";
import { flagOf, type Option, type Options, parseOption, type Values } from "./options.ts";

const SECRET_BYTES_MAX = 65_536;

/** Variables of equal rank. */
export type Layer = ReadonlyMap<string, string>;

/** What was typed for each flag. A secret's `--NAME-file` is under its own name. */
export type Flags = ReadonlyMap<string, readonly string[]>;

function readSecret(path: string): string {
  try {
    return readText(path, "secret file", SECRET_BYTES_MAX).replace(/[\r\n]+$/, "");
  } catch (cause) {
    throw new UsageError(messageOf(cause), { cause });
  }
}

/** Highest rank first: the environment, the named files from last to first, then the predecessor's own files. */
export function readLayers(
  envFiles: readonly string[],
  inheritedFiles: readonly string[],
  reporter: Reporter,
): Layer[] {
  const inherited = inheritedFiles.filter((path) => statIfVisible(path)?.isFile).flatMap((path) => {
    try {
      return [readEnvFile(path)];
    } catch (error) {
      if (!((error as Error).cause instanceof Deno.errors.PermissionDenied)) throw error;
      reporter.note(`Going without ${path}, which this user may not read`);
      return [];
    }
  });
  return [new Map(Object.entries(Deno.env.toObject())), ...envFiles.toReversed().map(readEnvFile), ...inherited];
}

/** Each name in a layer that gives the option a value. An empty variable gives none. */
function settingsIn(layer: Layer, flag: string, option: Option): [origin: string, text: string][] {
  const found: [string, string][] = option.variables.map((name) => [name, layer.get(name) ?? ""]);
  if (option.secret) {
    for (const name of option.variables.map((variable) => `${variable}_FILE`)) {
      if (layer.get(name)) found.push([name, readSecret(layer.get(name)!)]);
    }
    const credentials = layer.get("CREDENTIALS_DIRECTORY");
    for (const name of credentials ? [flag.slice(2), ...option.variables] : []) {
      const path = join(credentials!, name);
      if (statIfVisible(path) !== undefined) found.push([`the credential ${name}`, readSecret(path)]);
    }
  }
  return found.filter(([, value]) => value !== "");
}

function resolveOption(flag: string, option: Option, flags: Flags, layers: readonly Layer[]): unknown {
  const [typed, file] = [flags.get(flag), flags.get(`${flag}-file`)];
  if (option.secret && file !== undefined) {
    if (typed !== undefined) throw new UsageError(`Give ${flag} or ${flag}-file, not both`);
    return parseOption(option, [readSecret(file.at(-1)!)], `${flag}-file`);
  }
  if (typed !== undefined) return parseOption(option, typed, flag);
  for (const layer of layers) {
    const found = settingsIn(layer, flag, option);
    if (found.length === 0) continue;
    const values = found.map(([origin, value]) => parseOption(option, [option.secret ? value : value.trim()], origin));
    const other = values.findIndex((value) => String(value) !== String(values[0]));
    if (other === -1) return values[0];
    throw new UsageError(`${found[0]![0]} and ${found[other]![0]} both set ${flag}, and they differ. Unset one`);
  }
  return option.fallback;
}

export function resolveOptions<Declared extends Options>(
  declared: Declared,
  flags: Flags,
  layers: readonly Layer[],
): Values<Declared> {
  return Object.fromEntries(
    Object.entries(declared).map(([key, option]) => [key, resolveOption(flagOf(key), option, flags, layers)]),
  ) as Values<Declared>;
}
