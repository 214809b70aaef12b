import { join, resolve } from "node:path";
import { DATA_OPTIONS, NODE_OPTIONS } from "../../app/options/common_options.ts";
import { flagOf, type Option, type Options, parseOption, type Values } from "../../base/options.ts";
import { STORE_OPTIONS } from "../../app/options/store_options.ts";
import { dataFolderOf } from "../../app/settings/places.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { namesIn, statIfVisible } from "../../base/files.ts";
import type { Reporter } from "../../base/reporter.ts";
import { readText } from "../../base/text.ts";
import { SERVICE_DATA_DIR, SERVICE_ENV_FILE } from "../../ops/units.ts";
import { readEnvFile } from "./env_file.ts";

const SECRET_BYTES_MAX = 65_536;

/** A layer holds the variables from one source, such as the environment or an env file. */
export type Layer = ReadonlyMap<string, string>;

/** Maps each flag to what was typed for it. A secret's `--NAME-file` has an entry of its own. */
export type Flags = ReadonlyMap<string, readonly string[]>;

function readSecret(path: string): string {
  try {
    return readText(path, "secret file", SECRET_BYTES_MAX).replace(/[\r\n]+$/, "");
  } catch (cause) {
    throw new UsageError(messageOf(cause), { cause });
  }
}

/** Reads those of the env files that exist and that this user may read. */
function readIfPresent(
  paths: readonly string[],
  reporter: Reporter,
  read: (path: string) => Layer = readEnvFile,
): Layer[] {
  return paths.filter((path) => statIfVisible(path)?.isFile).flatMap((path) => {
    try {
      return [read(path)];
    } catch (error) {
      if (!((error as Error).cause instanceof Deno.errors.PermissionDenied)) throw error;
      reporter.note(`Going without ${path}, which this user may not read`);
      return [];
    }
  });
}

/** Lists the variables and credentials in a layer that give the option a value. An empty variable gives none. */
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
  const typed = flags.get(flag);
  const file = flags.get(`${flag}-file`);
  if (option.secret && file !== undefined) {
    if (typed !== undefined) throw new UsageError(`Give ${flag} or ${flag}-file, not both`);
    return parseOption(option, file.map(readSecret), `${flag}-file`);
  }
  if (typed !== undefined) return parseOption(option, typed, flag);
  for (const layer of layers) {
    const found = settingsIn(layer, flag, option);
    if (found.length === 0) continue;
    const values = found.map(([origin, value]) => parseOption(option, [option.secret ? value : value.trim()], origin));
    const other = values.findIndex((value) => String(value) !== String(values[0]));
    if (other === -1) return values[0];
    const [firstOrigin] = found[0]!;
    const [otherOrigin] = found[other]!;
    throw new UsageError(`${firstOrigin} and ${otherOrigin} both set ${flag}, and they differ. Unset one`);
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

/** Returns true if the RPC login comes from openbitcoin's settings. That user often may not call what the jobs need. */
function loginIsInherited(flags: Flags, given: readonly Layer[], inherited: readonly Layer[]): boolean {
  const urlHasUser = (layers: readonly Layer[]): boolean =>
    String(resolveOption("--rpc-url", NODE_OPTIONS.rpcUrl, flags, layers)).includes("@");
  if (urlHasUser(given) || flags.has("--rpc-user")) return false;
  const names = given.map((layer) => settingsIn(layer, "--rpc-user", NODE_OPTIONS.rpcUser).map(([name]) => name))
    .find((found) => found.length > 0);
  if (names !== undefined) return names.every((name) => name === "OBWEB_RPC_USER");
  return urlHasUser(inherited) || resolveOption("--rpc-user", NODE_OPTIONS.rpcUser, flags, inherited) !== undefined;
}

/** Returns true if no option names a store or data folder, and the default data folder does not exist. */
function hasNoResultsOfItsOwn(flags: Flags, given: readonly Layer[]): boolean {
  const options = resolveOptions({ ...STORE_OPTIONS, ...DATA_OPTIONS }, flags, given);
  const { dataDir, db, dbHost, dbPort, dbName, dbUser } = options;
  const named = flags.has("--env-file") || (dataDir ?? db ?? dbHost ?? dbPort ?? dbName ?? dbUser) !== undefined;
  return !named && statIfVisible(dataFolderOf(options)) === undefined;
}

/** Returns the systemd services' env file and, at lower precedence, the data folder that systemd gives them. */
function serviceLayers(reporter: Reporter): Layer[] {
  const layers = readIfPresent([SERVICE_ENV_FILE], reporter);
  // The service needs no env file, and then only its data folder shows that it is there.
  if (layers.length === 0 && namesIn(SERVICE_DATA_DIR).length === 0) return [];
  const used = layers.length === 0 ? `results in ${SERVICE_DATA_DIR}` : `settings in ${SERVICE_ENV_FILE}`;
  reporter.note(`Using the services' ${used}, as this user has no data folder (--data-dir)`);
  return [...layers, new Map([["BITCENSUS_DATA_DIR", SERVICE_DATA_DIR]])];
}

/** Holds the flags and variables of one run of the program. */
export class Environment {
  readonly flags: Flags;
  /** The layers are in order of precedence: the environment, then the named files from last to first. */
  readonly #given: readonly Layer[];
  readonly #service: readonly Layer[];
  readonly #reporter: Reporter;
  readonly #filesToName = new Set<string>();
  readonly #read = (path: string): Layer => {
    const layer = readEnvFile(path);
    this.#filesToName.add(resolve(path));
    return layer;
  };

  constructor(flags: Flags, reporter: Reporter, { onlyReads = false }: { onlyReads?: boolean }) {
    this.flags = flags;
    this.#reporter = reporter;
    const envFiles = flags.get("--env-file") ?? [];
    this.#given = [new Map(Object.entries(Deno.env.toObject())), ...envFiles.toReversed().map(this.#read)];
    const readsServices = onlyReads && hasNoResultsOfItsOwn(flags, this.#given);
    this.#service = readsServices ? serviceLayers(reporter) : [];
  }

  /**
   * Names each env file that was read, once. Some are read without being asked for, and may choose the store or the
   * node.
   */
  noteFiles(): void {
    if (this.#filesToName.size > 0) this.#reporter.note(`Read settings from ${[...this.#filesToName].join(", ")}`);
    this.#filesToName.clear();
  }

  /**
   * Resolves the options' values. `inheritedFiles` are env files with lower precedence than any that the user named.
   */
  resolve<Declared extends Options>(declared: Declared, inheritedFiles: readonly string[] = []): Values<Declared> {
    const inherited = readIfPresent(inheritedFiles, this.#reporter, this.#read);
    const fallback = "rpcCookieFallback" in declared && loginIsInherited(this.flags, this.#given, inherited);
    const defaults = new Map(fallback ? [["BITCENSUS_RPC_COOKIE_FALLBACK", "true"]] : []);
    return resolveOptions(declared, this.flags, [...this.#given, ...inherited, ...this.#service, defaults]);
  }
}
