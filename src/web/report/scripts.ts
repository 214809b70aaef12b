/** Joins the modules that the HTML report runs, since a file can load nothing. */
import { stripTypeScriptTypes } from "node:module";
import encodings from "@scure/base" with { type: "text" };
import addressMistakes from "../../bitcoin/address_mistakes.ts" with { type: "text" };
import pasted from "../../bitcoin/pasted.ts" with { type: "text" };
import nodeSearch from "../../queries/nodes/search.ts" with { type: "text" };
import report from "../browser/report.ts" with { type: "text" };
import roster from "../browser/roster.ts" with { type: "text" };
import commandLine from "../command_line.ts" with { type: "text" };
import searchText from "../search/text.ts" with { type: "text" };

/** Each module comes after those that it imports. They share one scope, so no two may declare the same name. */
const MODULES = [pasted, addressMistakes, nodeSearch, searchText, commandLine, roster, report];

/** The library has a scope of its own, and passes on what the report imports from it. */
export const REPORT_SCRIPTS: readonly string[] = [
  `${encodings}\nObject.assign(globalThis, { base58, bech32, bech32m });`,
  stripTypeScriptTypes(MODULES.join("").replace(/^import [^;]+;$/gm, "")),
];
