/** Lists every route of the API. */
import { setTimeout as sleep } from "node:timers/promises";
import { QUESTIONS, WALLET_QUESTIONS } from "../../queries/catalog.ts";
import { BITNODES_ROUTES } from "./bitnodes.ts";
import { MONITORING_ROUTES } from "./monitoring.ts";
import { NODES_FEED } from "./nodes_feed.ts";
import { OPENBITCOIN_ROUTES } from "./openbitcoin.ts";
import { questionRoute } from "./questions.ts";
import type { Route } from "./route.ts";
import { STATUS_ROUTE } from "./status.ts";
import { WALLET_BODY } from "./wallet_body.ts";

const SHARING_MS = 5;

/** Requests that arrive together share one answer, so that a flood of them barely delays the lookups on this thread. */
function withSharedAnswers(route: Route): Route {
  let next: ReturnType<Route["answer"]> | undefined;
  const answer: Route["answer"] = (request, services) => {
    next ??= sleep(SHARING_MS).then(() => {
      next = undefined;
      return route.answer(request, services);
    });
    return next;
  };
  return { ...route, answer };
}

const takesNoInput = ({ path, query }: Route): boolean => !path.includes("{") && Object.keys(query).length === 0;

export const ROUTES: readonly Route[] = [
  ...QUESTIONS.map((question) =>
    questionRoute(question, WALLET_QUESTIONS.includes(question) ? WALLET_BODY : undefined)
  ),
  NODES_FEED,
  STATUS_ROUTE,
  ...MONITORING_ROUTES,
  ...BITNODES_ROUTES,
  ...OPENBITCOIN_ROUTES,
].map((route) => route.cost === "lookup" && takesNoInput(route) ? withSharedAnswers(route) : route);
