/** Reads the search box, and decides where its text leads. */
import type { Context } from "hono";
import { messageOf, UsageError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";
import { parseAddress } from "../../bitcoin/address.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { type Endpoint, formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { isSecret, looksLikeAddress, pastedEndpoint, SECRET_REFUSAL } from "../../bitcoin/pasted.ts";
import { isWalletText, type Source, sourcesIn } from "../../bitcoin/wallet_files/sources.ts";
import { checkedTip } from "../../queries/addresses/totals.ts";
import { parseNodeAddress } from "../../queries/nodes/node.ts";
import { NotRecordedError } from "../../queries/nodes/past_roster.ts";
import { STATUSES } from "../../queries/nodes/roster.ts";
import { ifPublished } from "../../queries/parts.ts";
import type { Published } from "../../queries/published.ts";
import { findPageOfNodes } from "../pages/network/roster.tsx";
import { heightIn } from "./text.ts";
import { addressPath, nodePath, type Query, ROSTER_PATH } from "../widgets/visit.ts";

/** A search leads to a page, or to a wallet, which has no URL of its own. */
export type Destination = { readonly path: string; readonly query?: Query } | { readonly wallet: readonly Source[] };

/** `upload` is the text of the file that was sent, if one was. */
export async function searchFormOf({ req }: Context): Promise<{ fields: URLSearchParams; upload?: string }> {
  if (req.method !== "POST") return { fields: new URL(req.url).searchParams };
  if (!req.header("content-type")?.startsWith("multipart/")) return { fields: new URLSearchParams(await req.text()) };
  try {
    const entries = [...await req.formData()];
    const fields = new URLSearchParams(
      entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"),
    );
    // A browser sends a file with no name if none was chosen.
    const [file, other] = entries.flatMap(([, value]) => typeof value === "string" || value.name === "" ? [] : value);
    if (other !== undefined) throw new Error("there is more than one");
    return { fields, upload: await file?.text() };
  } catch (cause) {
    throw new UsageError(`Cannot read the file: ${messageOf(cause)}`, { cause });
  }
}

function unlessRefused<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** Returns the words as they go into a URL. Throws unless they match a node that is up, or lately was. */
export async function wordsThatMatch(published: Published, text: string, at?: string): Promise<string> {
  if (isSecret(text)) throw new UsageError(SECRET_REFUSAL);
  const search = text.trim().replace(/\s+/g, " ");
  const notes: (string | undefined)[] = [];
  for (const status of at === undefined ? STATUSES : [undefined]) {
    const found = await ifPublished(findPageOfNodes(published, { search, at, status, limit: 0 }));
    if (found?.total) return search;
    notes.push(found === undefined ? "There is no census yet" : found.note);
  }
  throw new NotRecordedError(["No node matches", notes[0]].filter(Boolean).join(". "));
}

async function blockDestination(published: Published, height: number): Promise<Destination> {
  const tip = await checkedTip(published.reader.index);
  if (tip !== undefined && height <= tip.height) {
    return { path: "/coins", query: height < tip.height ? { to: `block:${height}` } : {} };
  }
  const index = tip === undefined
    ? "there is no index of blocks yet"
    : `the index ends at block ${grouped(tip.height)}`;
  throw new NotRecordedError(`No node matches, and ${index}`);
}

/** An address without a port means whichever node has that host. */
async function nodeDestination(published: Published, node: Endpoint, hasPort: boolean): Promise<Destination> {
  const hosted = hasPort ? [] : (await published.census())?.roster.filter(({ host }) => host === node.host) ?? [];
  if (hosted.length > 1) return { path: ROSTER_PATH, query: { search: node.host } };
  return { path: nodePath(formatEndpoint(hosted[0] ?? node)) };
}

export async function destinationOf(text: string, network: Network, published: Published): Promise<Destination> {
  if (isSecret(text)) throw new UsageError(SECRET_REFUSAL);
  if (isWalletText(text)) return { wallet: sourcesIn(text) };
  if (/^20\d\d-\d\d-\d\d$/.test(text.trim())) return { path: "/", query: { to: text.trim() } };
  const node = unlessRefused(() => parseNodeAddress(text, network)) ??
    unlessRefused(() => parseNodeAddress(`${text}.onion`, network));
  if (node !== undefined) return await nodeDestination(published, node, pastedEndpoint(text).endsWith(`:${node.port}`));
  if (looksLikeAddress(text)) return { path: addressPath(parseAddress(text, network).text) };
  const height = heightIn(text);
  // A bare number may also be an operator's or a version's. The list of such nodes links to the block.
  if (height !== undefined && /[^\d\s.]/.test(text)) return await blockDestination(published, height);
  try {
    return { path: ROSTER_PATH, query: { search: await wordsThatMatch(published, text) } };
  } catch (error) {
    if (height === undefined || !(error instanceof NotRecordedError)) throw error;
    return await blockDestination(published, height);
  }
}
