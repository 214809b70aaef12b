/** Saves a data folder with its store as one .tar.gz, and restores it in another place. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { postgresPrograms } from "../../tasks/support/postgres_server.ts";
import { run } from "../../tasks/support/process.ts";
import { fixturePath } from "../support/fixtures.ts";
import { emptyStore, type Engine, type TestStore } from "../support/stores.ts";

/** A folder for each release whose files must keep opening. */
export const FORMATS = Array.from(Deno.readDirSync(fixturePath("")), ({ name }) => name)
  .filter((name) => name.startsWith("format-")).sort();

export type Stage = "finished" | "scanning" | "folding" | "history";

const MANIFEST = "manifest.json";

interface Manifest {
  /** What makes the store on a server. Empty for SQLite, whose files are in the archive. */
  statements: string[];
  place: ReturnType<typeof placeOf>;
  /** What the release itself said of these files. */
  recorded: object;
}

/** The names by which the state and the store refer to each other. */
function placeOf({ folder, db, name }: TestStore) {
  return { folder: folder.path, database: name, server: new URL(db).host };
}

async function dumpPostgres({ db }: TestStore) {
  const options = ["--no-owner", "--rows-per-insert=1000", db];
  const script = await run(join(await postgresPrograms(), "pg_dump"), options);
  // Session settings and psql's own commands differ between versions of PostgreSQL.
  return [script.replace(/^(--|SET |\\(un)?restrict ).*\n/gm, "")];
}

async function dumpClickHouse(store: TestStore) {
  const tables = await store.sql(
    `SELECT name, engine, create_table_query FROM system.tables WHERE database = '${store.name}'
     ORDER BY engine = 'View', name`,
  );
  const statements = [];
  for (const { name, engine, create_table_query } of tables) {
    statements.push(create_table_query);
    if (engine === "View") continue;
    const rows = await store.sql(
      `SELECT formatRowNoNewline('JSONCompactEachRow', *) AS line FROM ${name}
       SETTINGS output_format_json_escape_forward_slashes = 0`,
    );
    // Rows that no merge has replaced yet stay in the table.
    const insert = `INSERT INTO ${name} SETTINGS optimize_on_insert = 0 FORMAT JSONCompactEachRow`;
    if (rows.length > 0) statements.push([insert, ...rows.map(({ line }) => line)].join("\n"));
  }
  return statements;
}

const DUMPS = { sqlite: () => [], postgres: dumpPostgres, clickhouse: dumpClickHouse };

export async function saveArchive(store: TestStore, path: string, recorded: object) {
  const manifest: Manifest = { statements: await DUMPS[store.engine](store), place: placeOf(store), recorded };
  store.folder.write(MANIFEST, JSON.stringify(manifest));
  const names = Array.from(Deno.readDirSync(store.folder.path), ({ name }) => name)
    .filter((name) => name === MANIFEST || name === "data" || name.startsWith("results."));
  const options = ["--sort=name", "--owner=0", "--group=0", "--mtime=@0", "--use-compress-program=gzip -9"];
  await run("tar", ["-cf", path, ...options, "-C", store.folder.path, ...names.sort()]);
}

/**
 * An upgrade happens in place, but a test has a new folder and database. So their names are changed in the
 * writer of a ClickHouse index, in stored summaries, and in the store that enrichment's unsaved answers are meant for.
 */
export async function restoreArchive(format: string, engine: Engine, stage: Stage) {
  await using resources = new AsyncDisposableStack();
  const store = resources.use(await emptyStore(engine));
  const archive = fixturePath(`${format}/${engine}-${stage}.tar.gz`);
  await run("tar", ["-xzf", archive, "--no-same-owner", "-C", store.folder.path]);
  const manifest = Deno.readTextFileSync(store.folder.at(MANIFEST));
  const { place } = JSON.parse(manifest);
  const moved = (text: string) =>
    Object.entries(placeOf(store)).reduce((result, [key, name]) => result.replaceAll(place[key], name), text);
  // SQLite's files stay byte for byte as they were, and so does what was exported from them.
  const { statements, recorded } = JSON.parse(engine === "sqlite" ? manifest : moved(manifest));
  for (const statement of statements) await store.sql(statement);

  const enrichState = join(store.dataDir, "enrich.sqlite");
  if (existsSync(enrichState)) {
    using file = new DatabaseSync(enrichState);
    file.function("moved", moved);
    file.exec("UPDATE unsaved SET store = moved(store)");
  }
  resources.move();
  return Object.assign(store, { recorded });
}
