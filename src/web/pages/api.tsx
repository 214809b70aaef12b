/** The API, from the same declarations as /openapi.json. */
import type { Child } from "hono/jsx";
import type * as z from "zod";
import { API_RULES, jsonSchemaOf, ROUTE_GROUPS } from "../routes/catalog.ts";
import type { Route } from "../routes/route.ts";
import { Card, Cards } from "../widgets/cards.tsx";
import { Link } from "../widgets/text.tsx";
import type { Markup } from "../widgets/visit.ts";
import { declarePage } from "./page.ts";

type Schema = z.core.JSONSchema.BaseSchema;

/** What stands between backticks is code. */
const prose = (text = ""): Child =>
  text.split("`").map((piece, place) => place % 2 === 1 ? <code>{piece}</code> : piece);

function typeOf({ anyOf, type, format, items, enum: choices }: Schema): string {
  if (anyOf !== undefined) return anyOf.map(typeOf).join(" or ");
  if (type === "array") return `list of ${typeOf(items as Schema ?? {})}`;
  return choices?.join(", ") ?? format ?? [type ?? "any value"].flat().join(" or ");
}

function Keys({ schema }: { schema: Schema }): Markup | null {
  const inner = schema.anyOf?.[0] ?? schema.items as Schema | undefined;
  if (inner !== undefined) return <Keys schema={inner} />;
  const keys = Object.entries(schema.properties ?? {}) as [string, Schema][];
  if (keys.length === 0) return null;
  return (
    <ul>
      {keys.map(([name, each]) => (
        <li>
          <code>{name}</code> {typeOf(each)}
          {each.description && <>: {prose(each.description)}</>}
          <Keys schema={each} />
        </li>
      ))}
    </ul>
  );
}

function Operation({ route: { path, summary, query, body, reply } }: { route: Route }): Markup {
  const parameters = Object.entries(query);
  return (
    <details>
      <summary>
        <code>{body ? "POST" : "GET"} {path}</code> {prose(summary)}
      </summary>
      {!body && !path.includes("{") && (
        <p>
          <Link to={path}>Try it</Link>
        </p>
      )}
      {parameters.length > 0 && (
        <>
          <h3>Parameters</h3>
          <ul>
            {parameters.map(([name, { about, expected }]) => (
              <li>
                <code>{name}</code> {prose(about)} ({expected})
              </li>
            ))}
          </ul>
        </>
      )}
      {body && (
        <>
          <h3>Body</h3>
          <Keys schema={jsonSchemaOf(body)} />
        </>
      )}
      <h3>Reply</h3>
      {typeof reply === "string" ? <p>{reply}</p> : <Keys schema={jsonSchemaOf(reply)} />}
    </details>
  );
}

export const API_PAGE = declarePage({
  path: "/api",
  query: {},
  draw: () => ({
    title: "The API",
    body: (
      <>
        <p>
          {prose(API_RULES)} <Link to="/openapi.json">/openapi.json</Link> describes it for programs.
        </p>
        <Cards>
          {Object.entries(ROUTE_GROUPS).map(([title, routes], place) => (
            <Card id={`routes-${place}`} title={title} wide>{routes.map((route) => <Operation route={route} />)}</Card>
          ))}
        </Cards>
      </>
    ),
  }),
});
