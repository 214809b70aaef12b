/** Draws the forms of a page, and the message of a mistake beside its field. */
import type { Child } from "hono/jsx";
import { Message } from "./commands.tsx";
import { QueryLink } from "./text.tsx";
import { dateFieldOf, type Markup, useVisit } from "./visit.ts";

/** The browser submits only what fits this pattern, so that a secret which is pasted by mistake enters no URL. */
const DATE_OR_BLOCK = {
  pattern: " *([0-9]|[Bb]lock)[0-9 :TZUC.+\\-]{0,40}",
  title: "A date, such as 2025-12-31",
  placeholder: "YYYY-MM-DD",
  size: 11,
};
/** Every page that takes one of these parameters has a field for it. */
const FIELDS = {
  at: DATE_OR_BLOCK,
  to: DATE_OR_BLOCK,
  from: DATE_OR_BLOCK,
  unspentSince: DATE_OR_BLOCK,
  search: { placeholder: "Knots 29 Germany", size: 28 },
  rank: { type: "number", min: 1 },
  gapLimit: { type: "number", min: 1 },
};
/** Any change to a form starts its list again. */
const POSITION = ["page", "cursor", "newer"];

interface FormProps {
  /** The form keeps the page's other parameters. */
  readonly sets: readonly string[];
  readonly label: string;
  /** A form that takes free text must be a POST. */
  readonly method?: "post";
  /** The answer opens at the part with this id. */
  readonly target?: string;
  readonly children: Child;
}

/** Autocomplete is off, or the Back button would show text that the page's figures are not for. */
export function Form({ sets, label, method, target, children }: FormProps): Markup {
  const { path, query, href, sealedWallet } = useVisit();
  const kept = Object.entries({ ...query, wallet: sealedWallet })
    .filter(([name, value]) => value !== undefined && !sets.includes(name) && !POSITION.includes(name));
  return (
    <form
      class="controls"
      method={sealedWallet === undefined ? method : "post"}
      action={href(path, {}, target)}
      autocomplete="off"
      aria-label={label}
    >
      {kept.map(([name, value]) => <input type="hidden" name={name} value={value} />)}
      {children}
    </form>
  );
}

export function Select(
  { name, label, choices }: { name: string; label: string; choices: Readonly<Record<string, string>> },
): Markup {
  const chosen = useVisit().query[name] ?? "";
  return (
    <label>
      {label}
      <select name={name}>
        {Object.entries(choices).map(([value, words]) => (
          <option value={value} selected={value === chosen}>{words}</option>
        ))}
      </select>
    </label>
  );
}

/** Gives the attributes of an input: what was typed in it and, after a mistake there, the focus and the message. */
export function typedIn(name: string): object {
  const { typed, mistake } = useVisit();
  const marks = { "aria-invalid": "true", "aria-describedby": "mistake", "autofocus": true };
  return { name, value: typed[name], spellcheck: false, ...mistake?.field === name && marks };
}

export function MistakeMessage({ children }: { children?: Child }): Markup {
  const { field, message, nearest } = useVisit().mistake!;
  return (
    <p class="warning" id="mistake">
      <Message>{message}</Message> {nearest !== undefined && (
        <>
          The nearest that works is <QueryLink query={{ [field]: nearest }}>{nearest}</QueryLink>.
        </>
      )}
      {children}
    </p>
  );
}

export function Field({ name, label, hint }: { name: keyof typeof FIELDS; label: string; hint?: number }): Markup {
  const field = (
    <label>
      {label}
      <input placeholder={hint?.toString()} {...FIELDS[name]} {...typedIn(name)} />
    </label>
  );
  return useVisit().mistake?.field === name
    ? (
      <div class="mistaken">
        {field}
        <MistakeMessage />
      </div>
    )
    : field;
}

/** Shows a mistake in a parameter that has no field, which comes from a link or an edited URL. */
export function OtherMistake(): Markup | null {
  const { mistake } = useVisit();
  if (mistake === undefined || mistake.field === "q" || Object.hasOwn(FIELDS, mistake.field)) return null;
  return (
    <MistakeMessage>
      <QueryLink query={{ newer: undefined }}>Go on without it</QueryLink>.
    </MistakeMessage>
  );
}

export function DateField(): Markup {
  return <Field name={dateFieldOf(useVisit().path)!} label="As of" />;
}

/** Ends a form that has the page's date. */
export function ShowButton(): Markup {
  const { path, typed } = useVisit();
  const isDated = (typed[dateFieldOf(path)!] ?? typed.height) !== undefined;
  const undated = Object.fromEntries(["at", "to", "height", ...POSITION].map((name) => [name, undefined]));
  return (
    <>
      <button type="submit">Show</button>
      {isDated && <QueryLink query={undated}>Back to now</QueryLink>}
    </>
  );
}

export function DateForm(): Markup | null {
  if (useVisit().isFile) return null;
  return (
    <Form sets={["to"]} label="Date of the page">
      <DateField />
      <ShowButton />
    </Form>
  );
}
