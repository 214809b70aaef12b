/** Chooses the period and the step of a page's charts. */
import { dateOfDay, dayOf, dayOfDate } from "../../base/days.ts";
import type { Values } from "../../base/options.ts";
import { PERIOD, periodOf, STEP, type Step, STEPS } from "../../queries/series/periods.ts";
import type { Point } from "./chart.tsx";
import { Field, Form, Select } from "./tables.tsx";
import { QueryLink } from "./text.tsx";
import { type Markup, useVisit } from "./visit.ts";

const POINTS = { usual: 120, max: 400 };
const RECENT_DAYS = { "30 days": 30, "A year": 365 };

export const SERIES_RANGE = { ...PERIOD, step: STEP };
export type Range = Partial<Values<typeof SERIES_RANGE>>;

/** Returns the step that was asked for, unless that gives too many points for a page. `dates` must be in order. */
export function chartStep({ step }: Range, dates: readonly string[]): Step {
  const days = dates.length === 0 ? 0 : dayOfDate(dates.at(-1)!) - dayOfDate(dates[0]!);
  const points = step === undefined ? POINTS.usual : POINTS.max;
  const least = days <= points ? "day" : days <= 7 * points ? "week" : "month";
  return step !== undefined && STEPS.indexOf(step) > STEPS.indexOf(least) ? step : least;
}

/** Marks each point whose step does not follow that of the one before. */
export function withGaps(points: readonly Point[], step: Step): Point[] {
  return points.map((point, index) => {
    const before = points[index - 1];
    const afterGap = before &&
      dayOfDate(periodOf(before.when, step).last) + 1 < dayOfDate(periodOf(point.when, step).first);
    return { ...point, afterGap };
  });
}

export function RangeForm({ step }: { step: Step }): Markup | null {
  const { isFile, query } = useVisit();
  const today = dayOf(Date.now() / 1000);
  if (isFile) return null;
  const choices = { "": "Automatic", ...Object.fromEntries(STEPS.map((each) => [each, `A ${each}`])) };
  return (
    <div class="wide">
      <Form sets={["from", "to", "step"]} label="Period of the charts">
        <Field name="from" label="From" hint="YYYY-MM-DD" />
        <Field name="to" label="To" hint="YYYY-MM-DD" />
        <Select name="step" label="Step" choices={choices} />
        <button type="submit">Show</button>
        {Object.entries(RECENT_DAYS).map(([words, days]) => (
          <QueryLink query={{ from: dateOfDay(today - days), to: undefined, step: undefined }}>{words}</QueryLink>
        ))}
        <QueryLink query={{ from: undefined, to: undefined, step: undefined }}>All</QueryLink>
      </Form>
      {(query.step ?? step) !== step && (
        <p class="note">
          That period is too long to draw by {query.step}, so the step is a {step}. The API has any step.
        </p>
      )}
    </div>
  );
}
