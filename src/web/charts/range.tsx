/** Chooses the period, the step and the scale of a page's charts. */
import { dayOfDate } from "../../base/days.ts";
import { choice, type Values } from "../../base/options.ts";
import { PERIOD, STEP, type Step, STEPS } from "../../queries/series/periods.ts";
import { daysBefore } from "../dates.ts";
import { DateField, Field, Form, Select, ShowButton } from "../widgets/forms.tsx";
import { QueryLink } from "../widgets/text.tsx";
import { type Markup, type Query, useVisit } from "../widgets/visit.ts";

const POINTS = { usual: 120, max: 400 };
const RECENT_DAYS = { "30 days": 30, "A year": 365 };
const STEP_CHOICES = { "": "Automatic", ...Object.fromEntries(STEPS.map((each) => [each, `A ${each}`])) };
const FORM_ID = "charts";

/** `to` is the date of the whole page. */
export const CHART_QUERY = {
  ...PERIOD,
  step: STEP,
  scale: choice(["log"], "the scale of the values"),
  show: choice(["shares"], "what a chart of counts draws"),
};
export type Range = Partial<Values<typeof CHART_QUERY>>;

/** Gives the parameters that a link to another page of charts keeps. */
export const keptOf = ({ from, to, step, scale, show }: Range): Query => ({ from, ...to && { to }, step, scale, show });

/** Returns the step that was asked for, unless that gives too many points for a page. `dates` must be in order. */
export function chartStep({ step }: Range, dates: readonly string[]): Step {
  const days = dates.length === 0 ? 0 : dayOfDate(dates.at(-1)!) - dayOfDate(dates[0]!);
  const points = step === undefined ? POINTS.usual : POINTS.max;
  const least = days <= points ? "day" : days <= 7 * points ? "week" : "month";
  return step !== undefined && STEPS.indexOf(step) > STEPS.indexOf(least) ? step : least;
}

interface RangeFormProps {
  /** The charts have this step, and end on this date. A page that shows a mistake has neither. */
  readonly shown?: { readonly step: Step; readonly last: string };
  /** The form also has the page's date. */
  readonly hasDate?: boolean;
  readonly hasShares?: boolean;
}

export function RangeForm({ shown, hasDate, hasShares }: RangeFormProps): Markup | null {
  const { isFile, query } = useVisit();
  if (isFile) return null;
  const startingOn = (from: string | undefined, words: string): Markup => (
    <QueryLink query={{ from, step: undefined }} target={FORM_ID}>{words}</QueryLink>
  );
  const sets = ["from", "step", "scale", "show", ...hasDate ? ["to"] : []];
  return (
    <div id={FORM_ID} class="wide" tabindex={-1}>
      <Form sets={sets} label="Period of the charts" target={hasDate ? undefined : FORM_ID}>
        <Field name="from" label="From" />
        {hasDate && <DateField />}
        <Select name="step" label="Step" choices={STEP_CHOICES} />
        <Select name="scale" label="Scale" choices={{ "": "Linear", "log": "Log" }} />
        {hasShares && <Select name="show" label="Draw" choices={{ "": "Counts", "shares": "Shares" }} />}
        {hasDate ? <ShowButton /> : <button type="submit">Show</button>}
        {shown && Object.entries(RECENT_DAYS).map(([words, days]) => (
          startingOn(daysBefore(shown.last, days - 1), words)
        ))}
        {startingOn(undefined, "All")}
      </Form>
      {shown && (query.step ?? shown.step) !== shown.step && (
        <p class="note">
          That period is too long to draw by {query.step}, so the step is a {shown.step}. The API has any step.
        </p>
      )}
    </div>
  );
}
