/** Reads the search box, and decides where its text leads. */
import type { Context } from "hono";
import { messageOf, UsageError } from "../base/errors.ts";
import { parseAddress } from "../bitcoin/address.ts";
import type { Network } from "../bitcoin/networks.ts";
import { formatEndpoint } from "../bitcoin/p2p/endpoint.ts";
import { compact, isSecret, looksLikeAddress, SECRET_REFUSAL } from "../bitcoin/pasted.ts";
import { isWalletText, type Source, sourcesIn } from "../bitcoin/wallet_files/sources.ts";
import { ifPublished } from "../queries/parts.ts";
import { parseNodeAddress } from "../queries/nodes/node.ts";
import { findNodes, type RosterRequest, STATUSES } from "../queries/nodes/roster.ts";
import type { Published } from "../queries/published.ts";
import { addressPath, nodePath } from "./widgets/visit.ts";

/** A search leads to a page, to words to find among the nodes, or to a wallet, which has no URL of its own. */
export type Destination =
  | { readonly path: string }
  | { readonly search: string }
  | { readonly wallet: readonly Source[] };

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

export async function destinationOf(text: string, network: Network, published: Published): Promise<Destination> {
  if (isSecret(text)) throw new UsageError(SECRET_REFUSAL);
  if (isWalletText(text)) return { wallet: sourcesIn(text) };
  const node = unlessRefused(() => parseNodeAddress(text, network)) ??
    unlessRefused(() => parseNodeAddress(`${text}.onion`, network));
  if (node === undefined) {
    if (looksLikeAddress(text)) return { path: addressPath(parseAddress(text, network).text) };
    return { search: text.split(/[\s,;]+/).filter(Boolean).join(" ") };
  }
  // An address without a port means whichever node has that host.
  const lacksPort = node.port === network.port && !compact(text).endsWith(String(node.port));
  const hosted = lacksPort ? (await published.census())?.roster.filter(({ host }) => host === node.host) ?? [] : [];
  if (hosted.length > 1) return { search: formatEndpoint({ ...node, port: 0 }).slice(0, -1) };
  return { path: nodePath(formatEndpoint(hosted[0] ?? node)) };
}

/** Returns true if the words match a node that is up or, unless they ask about the past, one that is missing. */
export async function matchesSomeNode(
  published: Published,
  request: Pick<RosterRequest, "search" | "at">,
): Promise<boolean> {
  for (const status of request.at === undefined ? STATUSES : [undefined]) {
    if ((await ifPublished(findNodes(published, { ...request, status, limit: 0 })))?.total) return true;
  }
  return false;
}
