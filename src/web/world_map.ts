// @ts-types="@types/d3-geo"
import { geoEqualEarth, geoPath } from "d3-geo";
import countryCodes from "i18n-iso-countries/codes.json" with { type: "json" };
// @ts-types="@types/topojson-client"
import { feature } from "topojson-client";
import atlas from "world-atlas/countries-50m.json" with { type: "json" };
import type { Counts } from "../base/counts.ts";
import { grouped } from "../base/text.ts";
import { type Html, html } from "./html.ts";

const [WIDTH, HEIGHT] = [1200, 540];
/** A country that would cover less than this is drawn as a dot, or Singapore would not show. */
const VISIBLE_AREA = 12;
const SHADES = 5;
const ANTARCTICA = "010";
const REGION_NAMES = new Intl.DisplayNames("en", { type: "region" });

interface Shape {
  readonly code: string | undefined;
  readonly name: string;
  readonly outline: string;
  readonly dot: readonly [number, number] | undefined;
}

export function countryName(code: string): string {
  return /^[A-Z]{2}$/.test(code) ? REGION_NAMES.of(code)! : code;
}

/** Whole pixels, each as a step from the last, make the path a sixth of the size. */
function compact(path: string): string {
  let [x, y] = [0, 0];
  const steps = path.replace(/([ML])(-?\d+),(-?\d+)/g, (whole, command, toX, toY) => {
    const step = `l${toX - x} ${toY - y}`;
    [x, y] = [Number(toX), Number(toY)];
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
  // A territory may carry its country's number, and must not repeat its count as a dot.
  const drawn = new Set(features.filter((each) => path.area(each) >= VISIBLE_AREA).map(({ id }) => id));
  return features.map((country) => {
    const name: string = country.properties!.name;
    const code = name === "Kosovo" ? "XK" : codes.get(country.id as string);
    return {
      code,
      name,
      outline: compact(path(country)!),
      dot: drawn.has(country.id) ? undefined : path.centroid(country),
    };
  });
}

let shapes: readonly Shape[] | undefined;

/** Natural Earth's countries, shaded by their counts on a logarithmic scale. */
export function worldMap(counts: Counts): Html {
  const largest = Math.max(1, ...Object.values(counts));
  const floors = [...new Set(Array.from({ length: SHADES }, (_, shade) => Math.ceil(largest ** (shade / SHADES))))];
  const shadeOf = (count: number): number => count && SHADES - floors.filter((floor) => floor > count).length;
  const draw = ({ code, name, outline, dot }: Shape): Html => {
    const count = counts[code ?? ""] ?? 0;
    const title = html`<title>${code === undefined ? name : countryName(code)}: ${grouped(count)}</title>`;
    return dot === undefined || count === 0
      ? html`<path class="shade${shadeOf(count)}" d="${outline}">${title}</path>`
      : html`<circle class="shade${shadeOf(count)}" cx="${Math.round(dot[0])}" cy="${
        Math.round(dot[1])
      }" r="5">${title}</circle>`;
  };
  shapes ??= drawShapes().sort((a, b) => Number(a.dot !== undefined) - Number(b.dot !== undefined));
  const legend = floors.map((floor) => html`<li><i class="shade${shadeOf(floor)}"></i>${grouped(floor)}+</li>`);
  return html`
    <div>
      <svg id="map" viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="Nodes by country">${shapes.map(draw)}</svg>
      <ul class="legend">${legend}</ul>
    </div>
  `;
}
