import { npmPackage, run } from "../../tasks/support/process.ts";

const PROGRAM = `
  const { DuckDBInstance } = require("@duckdb/node-api");
  DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" }).then(async (instance) => {
    const result = await (await instance.connect()).runAndReadAll(process.argv[1]);
    console.log(JSON.stringify(result.getRowObjectsJson()));
  });`;

/** The rows of a query in DuckDB, as its makers package it. 64-bit integers come as text. */
export async function duckdb(sql: string) {
  return JSON.parse(await run("node", ["-e", PROGRAM, sql], { cwd: await npmPackage("@duckdb/node-api@2.0.0-r.1") }));
}
