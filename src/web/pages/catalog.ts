import { ABOUT_PAGE } from "./about.tsx";
import { ADDRESS_PAGE } from "./coins/address.tsx";
import { API_PAGE } from "./api.tsx";
import { COIN_CHART_PAGE, COINS_PAGE } from "./coins/coins.tsx";
import { NETWORK_PAGE, NODE_CHART_PAGE } from "./network/network.tsx";
import { NODE_PAGE } from "./network/node.tsx";
import { OVERVIEW_PAGE } from "./overview.tsx";
import type { Page } from "./page.ts";
import { RICH_LIST_PAGE } from "./coins/rich_list.tsx";
import { ROSTER_PAGE } from "./network/roster.tsx";
import { STATUS_PAGE } from "./status.tsx";

/** The first path that fits is taken, so the list of nodes comes before the charts of the network. */
export const PAGES: readonly Page[] = [
  OVERVIEW_PAGE,
  NETWORK_PAGE,
  ROSTER_PAGE,
  NODE_CHART_PAGE,
  NODE_PAGE,
  COINS_PAGE,
  COIN_CHART_PAGE,
  RICH_LIST_PAGE,
  ADDRESS_PAGE,
  STATUS_PAGE,
  ABOUT_PAGE,
  API_PAGE,
];
