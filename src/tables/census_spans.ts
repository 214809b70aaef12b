/**
 * How a run changes `nodes_spans`. It is worked out from the store's own open spans, and written before the run's row. So
 * where there are no transactions, an interrupted write is right for every run that readers can see, and can be repeated.
 */
import type { Condition } from "../store/query.ts";
import type { Writer } from "../store/view.ts";
import type { NodeRow } from "./census.ts";
import { closedAt, HELD_COLUMNS, IS_OPEN, NODES_SPANS, NODES_UNTESTED, type SpanRow } from "./census_past.ts";

const keyOf = ({ host, port }: Pick<NodeRow, "host" | "port">): string => `${host} ${port}`;

export function spanOf(row: NodeRow, first_seen: string): SpanRow {
  const span: Record<string, unknown> = { host: row.host, port: row.port, first_seen, last_seen: null };
  for (const name of HELD_COLUMNS) span[name] = row[name];
  span.length_class = null;
  return span as SpanRow;
}

async function openSpans(writer: Writer): Promise<Map<string, SpanRow[]>> {
  return Map.groupBy(await writer.select(NODES_SPANS, { where: [IS_OPEN], unordered: true }), keyOf);
}

/** `previous` is when the last run that has spans finished, if there is one. */
export async function advanceSpans(
  writer: Writer,
  roster: readonly NodeRow[],
  { previous = "", time }: { previous: string | undefined; time: string },
): Promise<void> {
  // Spans that begin between the two are those of a run that was never committed.
  const uncommitted: Condition[] = [IS_OPEN, ["first_seen", "<", time]];
  await writer.delete(NODES_SPANS, previous === "" ? uncommitted : [...uncommitted, ["first_seen", ">", previous]]);
  const [open, written] = [await openSpans(writer), [] as SpanRow[]];
  for (const row of roster) {
    const own = open.get(keyOf(row)) ?? [];
    const lasting = own.findIndex((span) => HELD_COLUMNS.every((name) => span[name] === row[name]));
    if (lasting >= 0) own.splice(lasting, 1);
    else written.push(spanOf(row, time));
  }
  // One that begins at `time` is from an earlier try at this run, and has just been replaced.
  const ended = [...open.values()].flat().filter(({ first_seen }) => first_seen <= previous);
  await writer.upsert(NODES_SPANS, [...written, ...ended.map((span) => closedAt(span, previous))]);
}

/** Gives the open spans of these nodes the places that were learnt after their run. */
export async function placeSpans(writer: Writer, located: readonly NodeRow[]): Promise<void> {
  const open = await openSpans(writer);
  await writer.upsert(
    NODES_SPANS,
    located.flatMap((row) => open.get(keyOf(row))?.map(({ first_seen }) => spanOf(row, first_seen)) ?? []),
  );
}

/** Takes out the runs after `limit`. `previous` is as above, among those that stay. */
export async function withdrawSpans(writer: Writer, limit: string, previous: string | undefined): Promise<void> {
  await writer.delete(NODES_SPANS, [["first_seen", ">", limit]]);
  const cut = await writer.select(NODES_SPANS, { where: [["last_seen", ">", limit]] });
  await writer.upsert(NODES_SPANS, cut.map((span) => closedAt(span, previous ?? span.first_seen)));
  await writer.delete(NODES_UNTESTED, [["last_run", ">", limit]]);
}
