import { choice, type Option } from "../base/options.ts";

export function sortOption(columns: readonly string[]): Option<string | undefined> {
  const help = "order by a column, or with a minus in reverse";
  const option = choice(columns.flatMap((name) => [name, `-${name}`]), help);
  return { ...option, help: `${help}: ${columns.join(", ")}` };
}

/** Rows that tie keep their order, and unknown values come last either way. */
export function sortedBy<Row extends object>(rows: readonly Row[], sort: string | undefined): readonly Row[] {
  if (sort === undefined) return rows;
  const column = sort.replace("-", "") as keyof Row;
  const sign = sort.startsWith("-") ? -1 : 1;
  return rows.toSorted(({ [column]: a }, { [column]: b }) => {
    if (a === b) return 0;
    if (a === null || b === null) return a === null ? 1 : -1;
    return a! < b! ? -sign : sign;
  });
}
