import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { removeIfPresent, statIfVisible } from "../../src/base/files.ts";
import { findProgram, freePort, installDebianPackages, run } from "./process.ts";

const DEBIAN_ROOT = "/usr/lib/postgresql";
const NOBODY = 65534;
export const PASSWORD = "throwaway-s3cret";

/** Where a throwaway server is. Its superuser is `postgres`, with `PASSWORD`. */
export interface PostgresAddress {
  readonly port: number;
  /** Holds its Unix socket and `ca.crt`, which signed its certificate for `localhost`. */
  readonly folder: string;
}

/** Outside the checkout, because the server runs as another user when the tests run as root. */
const CONDA_PREFIX = join(tmpdir(), `bitcensus-postgres-${Deno.uid()}`);

function findInitdb(): string | undefined {
  const debian = statIfVisible(DEBIAN_ROOT) ? Array.from(Deno.readDirSync(DEBIAN_ROOT), ({ name }) => name) : [];
  const ours = statIfVisible(CONDA_PREFIX)?.uid === Deno.uid() ? [join(CONDA_PREFIX, "bin")] : [];
  return findProgram("initdb", [...debian.map((version) => join(DEBIAN_ROOT, version, "bin")), ...ours]);
}

export async function postgresPrograms(): Promise<string> {
  if (findInitdb() === undefined) {
    if (findProgram("micromamba") === undefined) await installDebianPackages("postgresql");
    else {
      console.error(`Installing PostgreSQL from conda-forge into ${CONDA_PREFIX}`);
      await run("micromamba", [
        "create",
        "--yes",
        "-p",
        CONDA_PREFIX,
        "--override-channels",
        "-c",
        "conda-forge",
        "postgresql",
      ]);
    }
  }
  const initdb = findInitdb();
  if (initdb === undefined) throw new Error("There is no PostgreSQL server. Install one, and put initdb on PATH");
  return dirname(Deno.realPathSync(initdb));
}

async function makeCertificates(folder: string): Promise<void> {
  if (findProgram("openssl") === undefined) await installDebianPackages("openssl");
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
  const openssl = (words: string): Promise<string> => run("openssl", `${request} ${words}`.split(" "), { cwd: folder });
  await openssl("-subj /CN=throwaway-ca -keyout ca.key -out ca.crt");
  await openssl(
    "-subj /CN=localhost -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key " +
      "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
  );
}

/** A real PostgreSQL on loopback, with passwords and TLS, that is deleted when disposed. */
export class PostgresServer implements AsyncDisposable {
  readonly address: PostgresAddress;
  readonly #settings: readonly string[];
  /** The folder of the server's programs. It is known from the first start. */
  #programs: string | undefined;

  /** `settings` are `name=value` pairs for the server. */
  constructor(settings: readonly string[] = []) {
    this.#settings = settings;
    this.address = { port: freePort(), folder: Deno.makeTempDirSync({ prefix: "bitcensus-pg-" }) };
  }

  static async create(settings?: readonly string[]): Promise<PostgresServer> {
    const server = new PostgresServer(settings);
    await server.start();
    return server;
  }

  async #initialise(): Promise<void> {
    this.#programs = await postgresPrograms();
    const { folder } = this.address;
    await makeCertificates(folder);
    Deno.writeTextFileSync(join(folder, "password"), PASSWORD);
    if (Deno.uid() === 0) await run("chown", ["-R", String(NOBODY), folder]);
    await this.#run(
      "initdb",
      "-D data -U postgres -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N".split(" "),
    );
  }

  async start(): Promise<void> {
    if (this.#programs === undefined) await this.#initialise();
    const { port, folder } = this.address;
    const settings = [
      `port=${port}`,
      "listen_addresses=127.0.0.1",
      `unix_socket_directories=${folder}`,
      "ssl=on",
      `ssl_cert_file=${folder}/server.crt`,
      `ssl_key_file=${folder}/server.key`,
      ...this.#settings,
    ];
    await this.#run("pg_ctl", [
      "start",
      "-w",
      "-D",
      "data",
      "-l",
      "log",
      "-o",
      settings.map((s) => `-c ${s}`).join(" "),
    ]);
  }

  /** As a crash would: no checkpoint, and no goodbye to clients. */
  async stop(): Promise<void> {
    await this.#run("pg_ctl", ["stop", "-w", "-D", "data", "-m", "immediate"]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#programs !== undefined) await this.stop();
    removeIfPresent(this.address.folder);
  }

  #run(program: string, args: readonly string[]): Promise<string> {
    // PostgreSQL refuses to run as root.
    const user = Deno.uid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
    return run(join(this.#programs!, program), args, { cwd: this.address.folder, ...user });
  }
}

export function socketPath({ folder, port }: PostgresAddress): string {
  return join(folder, `.s.PGSQL.${port}`);
}

export function postgresUrl({ port }: PostgresAddress, database = "postgres"): string {
  return `postgres://postgres:${PASSWORD}@127.0.0.1:${port}/${database}?sslmode=disable`;
}
