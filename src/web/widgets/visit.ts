/** A `Visit` is the context in which a page is drawn. The server and the HTML report draw the same views from it. */
import { createContext, useContext } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Network } from "../../bitcoin/networks.ts";
import type { Status } from "../../ops/status.ts";
import type { Outlook } from "../../ops/status_words.ts";
import type { PartFailures } from "../../queries/parts.ts";
import type { Published } from "../../queries/published.ts";

export type Markup = JSX.Element;
export type Query = Readonly<Record<string, string | number | undefined>>;

/** Describes the store in words, with the flags by which a command reaches it. */
export interface StoreNaming {
  readonly name: string;
  readonly flags: string;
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
  /** A wallet's page has no URL of its own. Its links are buttons, which post the wallet back in this form. */
  readonly sealedWallet?: string;
  /** Returns undefined if the HTML report has no such view. */
  href(path: string, query?: Query): string | undefined;
  /** Returns the URL from which the CSV of a chart or a table can be downloaded. */
  download(id: string, csv: () => string): string;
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
export const dataUrlOf = (csv: string): string => `data:text/csv;charset=utf-8,${encodeURIComponent(csv)}`;
