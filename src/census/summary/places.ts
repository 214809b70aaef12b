import { countBy } from "../../base/counts.ts";
import type { NodeRow } from "../../tables/census.ts";
import { diversityOf } from "./diversity.ts";
import type { CrawlSummary } from "./summary.ts";

/** Computes the figures of a summary that depend on where its nodes are. */
export function placeFigures(roster: readonly NodeRow[]): Pick<CrawlSummary, "located" | "countries" | "diversity"> {
  const countries = roster.flatMap(({ country }) => country ?? []);
  return { located: countries.length, countries: countBy(countries, Infinity), diversity: diversityOf(roster) };
}
