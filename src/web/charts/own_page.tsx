/** Draws the page of one chart, whose title and summary are what others see when its link is shared. */
import type { Child } from "hono/jsx";
import type { PageContent } from "../pages/page.ts";
import { Figure, Figures } from "../widgets/cards.tsx";
import { Link } from "../widgets/text.tsx";
import { type Markup, useVisit } from "../widgets/visit.ts";
import { Chart, type ChartProps, datesOf } from "./chart.tsx";
import { keptOf, type Range } from "./range.tsx";
import { headlineOf } from "./tile.tsx";

/** Links to other pages of charts, by their paths, for the same period. */
export function ChartMenu(
  { label, links, range }: { label: string; links: Readonly<Record<string, string>>; range: Range },
): Markup {
  const { path: own } = useVisit();
  return (
    <nav class="menu" aria-label={label}>
      {Object.entries(links).map(([path, words]) =>
        path === own ? <b aria-current="page">{words}</b> : <Link to={path} query={keptOf(range)}>{words}</Link>
      )}
    </nav>
  );
}

/** Names a period by its years, unless it lies within one. */
function periodWords([first, last]: [string, string]): string {
  const years = [first, last].map((date) => date.slice(0, 4));
  return [...new Set(years[0] === years[1] ? [first, last] : years)].join(" to ");
}

/** `above` has the page's warnings and its form. */
export function chartPage(
  chart: ChartProps,
  range: Range,
  { above, below }: { above: Child; below: Child },
): PageContent {
  const { title, points } = chart;
  const headline = headlineOf(chart);
  const body = (
    <>
      {headline && (
        <Figures>
          <Figure label={<bdi>{headline.when}</bdi>}>{headline.value}</Figure>
        </Figures>
      )}
      {above}
      <div class="large">
        <Chart {...chart} page={undefined} scale={range.scale} show={range.show} />
      </div>
      {below}
    </>
  );
  return {
    title: points.length === 0 ? title : `${title}, ${periodWords(datesOf(points))}`,
    summary: headline && `${title}: ${headline.value} (${headline.when}).`,
    body,
  };
}
