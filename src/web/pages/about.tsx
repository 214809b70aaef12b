/** Explains how the figures are made, for someone who is about to quote one. */
import { Card, Cards } from "../widgets/cards.tsx";
import type { Markup } from "../widgets/visit.ts";
import { declarePage } from "./page.ts";

const METHOD: Readonly<Record<string, readonly string[]>> = {
  "Counting nodes": [
    "A crawler asks nodes for the addresses that they know, and dials each one. A node is reachable if it completes Bitcoin's greeting.",
    "The count is a lower bound, since most nodes accept no connections. It is of addresses, not of people: one node may have an address on several networks, and one operator may run thousands.",
    "A run is partial if it stopped early or could not test some addresses. A network that was not dialled has no count, which is not the same as zero.",
  ],
  "What nodes claim": [
    "Client, version, services, height and chain are what a node says of itself, and it may lie.",
    "To learn its chain, the crawler asks a node for the headers that follow a recent block of its own node. Nodes on other chains stay in the count.",
    "Country and operator are those of the IP address, which may belong to a VPN or a data centre. Tor and I2P nodes have neither.",
  ],
  "Uptime and trends": [
    "Uptime is the share of the tested time in which a node answered. A test's result stands until the next test. When the crawler was off or could not test the node, the time counts neither way.",
    "A day's figures are those of its last complete run of the widest scope, in UTC. Failing that, they are its last run's, and are marked partial. A chart draws a partial day hollow, and breaks its line where nothing was measured.",
  ],
  "Counting coins": [
    "Every figure comes from the blocks or the unspent coins of the operator's own node, and names the block that it holds for. Only confirmed transactions count.",
    "The supply is the value of all unspent coins, lost ones included. It leaves out what can never be spent, and rewards that miners did not claim.",
    "A block's day is the UTC date of its median time. A coin's age is in whole days from its block's day.",
  ],
  "Addresses": [
    "Addresses are not owners. One owner may have thousands, and one address may hold for millions.",
    "Some coins, such as early ones paid to a bare public key, have no address. They are in the supply, and in no rich list.",
    "What an address received includes the change that it paid itself.",
  ],
};

export function Method(): Markup {
  return (
    <Cards>
      {Object.entries(METHOD).map(([title, paragraphs]) => (
        <Card id={title.toLowerCase().replaceAll(" ", "-")} title={title}>
          {paragraphs.map((text) => <p>{text}</p>)}
        </Card>
      ))}
    </Cards>
  );
}

export const ABOUT_PAGE = declarePage({
  path: "/about",
  query: {},
  draw: () => ({ title: "The method", body: <Method /> }),
});
