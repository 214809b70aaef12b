// @ts-types="@types/d3-geo"
import { geoEqualEarth, geoPath } from "d3-geo";
import countryCodes from "i18n-iso-countries/codes.json" with { type: "json" };
// @ts-types="@types/topojson-client"
import { feature } from "topojson-client";
import atlas from "world-atlas/countries-50m.json" with { type: "json" };
import type { Counts } from "../../base/counts.ts";
import { grouped } from "../../base/text.ts";
import { nameOf } from "../../queries/nodes/names.ts";
import { datedHref, type Markup, ROSTER_PATH, useVisit } from "./visit.ts";

const WIDTH = 1200;
const HEIGHT = 540;
/** A country that would cover less than this is drawn as a dot, or Singapore would not show. */
const VISIBLE_AREA = 12;
const SHADES = 5;
const ANTARCTICA = "010";

interface Shape {
  readonly code: string | undefined;
  readonly outline: string;
  readonly dot: { readonly x: number; readonly y: number } | undefined;
}

/** Rewrites an SVG path as relative steps, which makes it a sixth of the size. */
function compact(path: string): string {
  let x = 0;
  let y = 0;
  const steps = path.replace(/([ML])(-?\d+),(-?\d+)/g, (whole, command, toX, toY) => {
    const step = `l${toX - x} ${toY - y}`;
    x = Number(toX);
    y = Number(toY);
    return command === "M" ? whole : step === "l0 0" ? "" : step;
  });
  return steps.replace(/M[\d,-]+(l[\d -]+)?Z/g, "");
}

function drawShapes(): Shape[] {
  const topology = atlas as unknown as Parameters<typeof feature>[0];
  const all = feature(topology, topology.objects.countries!);
  const features = ("features" in all ? all.features : []).filter(({ id }) => id !== ANTARCTICA);
  const projection = geoEqualEarth().rotate([-11, 0]).fitSize([WIDTH, HEIGHT], { type: "FeatureCollection", features });
  const path = geoPath(projection).digits(0);
  const codes = new Map(countryCodes.map(([letters, , number]) => [number, letters]));
  // A small territory may share its country's code. It gets no dot, which would show that count twice.
  const drawn = new Set(features.filter((each) => path.area(each) >= VISIBLE_AREA).map(({ id }) => id));
  return features.map((country) => {
    const code = country.properties!.name === "Kosovo" ? "XK" : codes.get(country.id as string);
    const [x, y] = path.centroid(country);
    return {
      code,
      outline: compact(path(country)!),
      dot: drawn.has(country.id) ? undefined : { x, y },
    };
  });
}

let shapes: readonly Shape[] | undefined;

/**
 * Shades Natural Earth's countries on a logarithmic scale. Keyboards and screen readers use the list beside the map.
 */
export function WorldMap({ counts, hasLinks }: { counts: Counts; hasLinks: boolean }): Markup {
  const visit = useVisit();
  const hrefOf = (country: string): string | undefined =>
    hasLinks ? datedHref(visit, ROSTER_PATH, { country }) : undefined;
  const largest = Math.max(1, ...Object.values(counts));
  const floors = [...new Set(Array.from({ length: SHADES }, (_, shade) => Math.ceil(largest ** (shade / SHADES))))];
  const shadeOf = (count: number): string => `shade${SHADES - floors.filter((floor) => floor > count).length}`;
  const draw = ({ code = "", outline, dot }: Shape): Markup => {
    const count = counts[code];
    if (count === undefined) return <path class="shade0" d={outline} />;
    return (
      <a href={hrefOf(code)} tabindex={-1} class={shadeOf(count)}>
        <title>{`${nameOf("country", code)}: ${grouped(count)}`}</title>
        {dot ? <circle cx={Math.round(dot.x)} cy={Math.round(dot.y)} r="5" /> : <path d={outline} />}
      </a>
    );
  };
  shapes ??= drawShapes().sort((a, b) => Number(a.dot !== undefined) - Number(b.dot !== undefined));
  return (
    <div aria-hidden="true">
      <svg class="map" viewBox={`0 0 ${WIDTH} ${HEIGHT}`}>{shapes.map(draw)}</svg>
      <ul class="legend">
        {floors.map((floor) => (
          <li>
            <i class={shadeOf(floor)} />
            {grouped(floor)}+
          </li>
        ))}
      </ul>
    </div>
  );
}
