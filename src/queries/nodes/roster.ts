/** A page of the nodes that pass some filters, now or at a past moment. */
import { UsageError } from "../../base/errors.ts";
import { DIMENSIONS } from "../../tables/census_past.ts";
import type { Run } from "../census_tables.ts";
import { parseMoment } from "../moments.ts";
import { CursorExpiredError, nextCursorOf, sortChoices, sortedBy } from "../paging.ts";
import { NotPublishedError } from "../parts.ts";
import type { PastNodeRow, Published, Roster } from "../published.ts";
import { isWhole } from "../record/day_runs.ts";
import { type Facet, FACETS, STANDING_NAMES } from "./names.ts";
import { NotRecordedError, readPastRoster } from "./past_roster.ts";
import { indexOf, tagOf } from "./roster_index.ts";
import { matcherOf } from "./search.ts";
import { noteUnknownValues } from "./unknown_values.ts";

/** A past roster has none of these. */
const CHANGING = ["height", "latency_ms", "seen_at"];
export const ROSTER_SORTS: readonly string[] = sortChoices(["host", "user_agent", "country", "asn", ...CHANGING]);
/** `missing` are those that answered in the last 30 days, and failed their last test. */
export const STATUSES = ["up", "missing"] as const;

export interface RosterRequest extends Readonly<Partial<Record<Facet, string>>> {
  /** Part of the address, the agent or the operator. */
  readonly q?: string;
  /** Names as the pages show them, and other words. */
  readonly search?: string;
  readonly status?: typeof STATUSES[number];
  readonly at?: string;
  readonly sort?: string;
  readonly limit: number;
  readonly offset?: number;
  readonly cursor?: string;
}

export interface RosterPage {
  readonly run: Run;
  /** False if the count is partial. */
  readonly complete: boolean;
  /** Set if none passes, and a filter has a value that no node has had. */
  readonly note?: string;
  /** How many pass the filters. */
  readonly total: number;
  readonly offset: number;
  readonly nodes: readonly PastNodeRow[];
  readonly next_cursor: string | null;
}

export function filtered(roster: readonly PastNodeRow[], request: RosterRequest): readonly PastNodeRow[] {
  const { search = "" } = request;
  const q = request.q?.toLowerCase();
  const tags = FACETS.flatMap((facet) => request[facet] === undefined ? [] : tagOf(facet, request[facet]));
  if (tags.length === 0 && search === "" && q === undefined) return roster;
  const { facts, nodes } = indexOf(roster), matches = matcherOf(facts, { search, tags, otherNames: STANDING_NAMES });
  return roster.filter((row, place) =>
    matches(nodes[place]!) &&
    (q === undefined ||
      [nodes[place]!.address, row.user_agent, row.as_name].some((text) => text?.toLowerCase().includes(q)))
  );
}

/** `id` is a cursor's. */
async function rosterFor(published: Published, { at, sort }: RosterRequest, id: string | undefined): Promise<Roster> {
  if (at !== undefined && id === undefined) return await readPastRoster(published, parseMoment(at));
  const census = await published.census();
  if (census === undefined) throw new NotPublishedError("census", "crawl");
  if (id === undefined || at === undefined && Date.parse(census.run.finished_at) === Number(id)) return census;
  if (!/^\d+$/.test(id) || at === undefined && CHANGING.some((name) => sort?.endsWith(name))) {
    throw new CursorExpiredError();
  }
  return await readPastRoster(published, { timeMs: Number(id) }).catch((error) => {
    throw error instanceof NotRecordedError ? new CursorExpiredError() : error;
  });
}

export async function findNodes(published: Published, request: RosterRequest): Promise<RosterPage> {
  const { status, at, sort, limit } = request;
  if (status === "missing" && at !== undefined) throw new UsageError("A past roster has only the nodes that were up");
  const { result: { run, roster, complete = isWhole(run) }, ...position } =
    await (status === "missing"
      ? published.pagedMissing.at(request, () => published.missing())
      : (at === undefined ? published.pagedRosters : published.pagedPastRosters)
        .at(request, (id) => rosterFor(published, request, id)));
  const found = sortedBy(filtered(roster, request), sort), { offset } = position;
  const filter = DIMENSIONS.flatMap((name) => request[name] === undefined ? [] : [[name, request[name]] as const]);
  const note = found.length > 0 || filter.length === 0 ? undefined : await noteUnknownValues(published, filter, roster);
  return {
    run,
    complete,
    ...note !== undefined && { note },
    total: found.length,
    offset,
    nodes: found.slice(offset, offset + limit),
    next_cursor: nextCursorOf(position, limit, found.length),
  };
}
