/** A `Visit` is the context in which a page is drawn. The server and the HTML report draw the same views from it. */
import { createContext, useContext } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Network } from "../../bitcoin/networks.ts";
import type { Status } from "../../ops/status.ts";
import type { Outlook } from "../../ops/status_words.ts";
import type { PartFailures } from "../../queries/parts.ts";
import type { Published } from "../../queries/published.ts";
import type { StoreNaming } from "../command_line.ts";

export type Markup = JSX.Element;
export type Query = Readonly<Record<string, string | number | undefined>>;

/** A visitor typed something that cannot be answered. The page then keeps its forms, and shows no figures. */
export interface Mistake {
  readonly field: string;
  readonly message: string;
  /** This is the nearest value of the field that works. */
  readonly nearest?: string;
}

/** Holds a file that a card offers. The name has no extension. */
export interface Download {
  readonly name: string;
  csv(): string;
}

export interface Visit {
  readonly published: Published;
  readonly network: Network;
  /** This is the site's title, not the page's. */
  readonly title: string;
  readonly store: StoreNaming;
  readonly isSimulated: boolean;
  readonly isFile: boolean;
  readonly failures: PartFailures;
  /** The HTML report has no status, since it would soon be out of date. */
  readonly status?: Status;
  /** Says when the result of a command will come, if a job is seeing to it. */
  outlook?(command: string): Outlook | undefined;
  /** This is the page's path, without the prefix. */
  readonly path: string;
  readonly query: Query;
  /** The fields show this, which differs from `query` if it has today's date, a mistake or a search. */
  readonly typed: Query;
  readonly mistake?: Mistake;
  /** A page of the past has this date, and its links lead to pages of the same date. */
  readonly date?: string;
  /** A wallet's page has no URL of its own. Its links are buttons, which post the wallet back in this form. */
  readonly sealedWallet?: string;
  /** `target` is the id of the part to land on. Returns undefined if the HTML report has no such view. */
  href(path: string, query?: Query, target?: string): string | undefined;
  /** Returns the URL from which the CSV of a chart or a table can be downloaded. */
  download(id: string, file: Download): string;
}

export const VISIT = createContext<Visit | undefined>(undefined);
export const useVisit = (): Visit => useContext(VISIT)!;

export function queryText(query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => value === undefined ? [] : [[name, String(value)]]);
  return given.length === 0 ? "" : `?${new URLSearchParams(given)}`;
}

export const ROSTER_PATH = "/network/nodes";
export const SEARCH_PATH = "/search";
export const WALLET_FORM_ID = "wallet";
export const STATUS_PATH = "/status";
export const nodePath = (address: string): string => `/node/${encodeURI(address)}`;
export const addressPath = (address: string): string => `/address/${address}`;

/** Names the parameter that gives a page its date. A page with a period ends it there, and a list is `at` it. */
export function dateFieldOf(path: string): "at" | "to" | undefined {
  if (/^\/(network\/nodes$|rich-list|address\/|search)/.test(path)) return "at";
  return /^\/($|network|coins|node\/)/.test(path) ? "to" : undefined;
}

/** Links to another page as of this one's date, unless `query` has a date of its own. */
export function datedHref({ href, date }: Visit, path: string, query?: Query, target?: string): string | undefined {
  const field = dateFieldOf(path);
  return href(path, field === undefined || date === undefined ? query : { [field]: date, ...query }, target);
}
