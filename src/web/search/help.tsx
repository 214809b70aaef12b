/** Says what can be searched, to a visitor whose search found nothing. */
import { heightIn } from "./text.ts";
import { Facts } from "../widgets/cards.tsx";
import { count, Link } from "../widgets/text.tsx";
import { type Markup, useVisit } from "../widgets/visit.ts";
import type { PageContent } from "../pages/page.ts";

export function SearchHelp(): Markup {
  const { isFile, network } = useVisit();
  const address = `${network.bech32Prefix}1q…`;
  return (
    <>
      <p>The search box at the top takes any of these:</p>
      <Facts
        pairs={[
          ["Nodes, by their names", "Bitcoin Core 29; Knots, Germany; USA; Tor; AS16509"],
          ["One node", `198.51.100.1:${network.port}, or an IPv6, onion or I2P address`],
          ["An address", isFile ? `${address}, if it is among the richest` : `${address}, or several`],
          ["A block or a date", isFile ? null : "800000, or 2024-12-31"],
          ["A wallet", isFile ? null : "a descriptor, or an xpub, ypub or zpub"],
        ]}
      />
    </>
  );
}

export const drawSearchHelp = (): PageContent => ({ title: "Search", body: <SearchHelp /> });

/** A number that names some nodes may also have been meant as a height. */
export function OrBlock({ search = "" }: { search?: string }): Markup | null {
  const height = heightIn(search);
  if (height === undefined || height > (useVisit().status?.index?.indexed_height ?? -1)) return null;
  return (
    <p>
      Or see <Link to="/coins" query={{ to: `block:${height}` }}>the coins as of block {count(height)}</Link>.
    </p>
  );
}
