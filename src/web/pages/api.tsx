/** Shows the API as /openapi.json describes it. */
import type { Child } from "hono/jsx";
import type { oas31 } from "zod-openapi";
import { shellWord } from "../../base/text.ts";
import { readExamples, type Subjects } from "../routes/examples.ts";
import { openApiDocument } from "../routes/openapi.ts";
import { Card, Cards } from "../widgets/cards.tsx";
import { ShellLine } from "../widgets/commands.tsx";
import { Link } from "../widgets/text.tsx";
import type { Markup } from "../widgets/visit.ts";
import { declarePage } from "./page.ts";

/** This page shows only this part of JSON Schema. */
interface Schema {
  readonly $ref?: string;
  readonly type?: string | string[];
  readonly format?: string;
  readonly description?: string;
  readonly enum?: unknown[];
  readonly maximum?: number;
  readonly anyOf?: Schema[];
  readonly items?: Schema;
  readonly properties?: Record<string, Schema>;
}

type Operation = oas31.OperationObject & { method: string; path: string };
type Examples = Subjects & { readonly base: string };

/** Marks up the text between backticks as code. */
const prose = (text = ""): Child =>
  text.split("`").map((piece, index) => index % 2 === 1 ? <code>{piece}</code> : piece);

function typeOf({ $ref, anyOf, type, format, items, enum: choices }: Schema): Child {
  const name = $ref?.split("/").at(-1);
  if (name !== undefined) return <a href={`#type-${name}`}>{name}</a>;
  if (anyOf !== undefined) return anyOf.map((each, index) => [index > 0 && " or ", typeOf(each)]);
  if (type === "array") return ["list of ", typeOf(items ?? {})];
  return choices?.join(", ") ?? format ?? [type ?? "any value"].flat().join(" or ");
}

function Keys({ schema }: { schema: Schema }): Markup | null {
  const inner = schema.anyOf?.[0] ?? schema.items;
  if (inner !== undefined) return <Keys schema={inner} />;
  const keys = Object.entries(schema.properties ?? {});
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

function contentWords({ content = {} }: { content?: oas31.ContentObject }): Child {
  return Object.entries(content).map(([type, { schema }], index) => [
    index > 0 && " or ",
    type === "application/json" ? typeOf(schema as Schema) : type,
  ]);
}

function Route({ operation, examples }: { operation: Operation; examples: Examples }): Markup {
  const { method, path, summary, parameters = [], requestBody, responses } = operation;
  const example = path.replace(/\{(\w+)\}/, (_, name: keyof Examples) => encodeURI(examples[name]));
  const body = requestBody ? ["-d", JSON.stringify({ addresses: [examples.address] })] : [];
  // Without -g, curl reads the brackets of an IPv6 address as a range.
  const words = ["curl", "-sSg", ...body, examples.base + example];
  const inQuery = (parameters as oas31.ParameterObject[]).filter((parameter) => parameter.in === "query");
  return (
    <details>
      <summary>
        <code>{method.toUpperCase()} {path}</code> {prose(summary)}
      </summary>
      <p>
        {requestBody && <>Send {contentWords(requestBody as oas31.RequestBodyObject)}.{" "}</>}
        The reply is {contentWords(responses![200])}. {!requestBody && <Link to={example}>Try it</Link>}
      </p>
      <p>
        <ShellLine line={words.map(shellWord).join(" ")} />
      </p>
      {inQuery.length > 0 && (
        <ul>
          {inQuery.map(({ name, description, schema }) => (
            <li>
              <code>{name}</code> {prose(description)}
              {(schema as Schema).maximum !== undefined && ` (at most ${(schema as Schema).maximum})`}
            </li>
          ))}
        </ul>
      )}
    </details>
  );
}

export const API_PAGE = declarePage({
  path: "/api",
  query: {},
  async draw({ published, network }, { base }) {
    const examples = { base, ...await readExamples(published, network) };
    const { info, paths = {}, components } = openApiDocument("");
    const operations = Object.entries(paths).flatMap(([path, item]) =>
      Object.entries(item).map(([method, operation]): Operation => ({ ...operation, method, path }))
    );
    const body = (
      <>
        <p>
          {prose(info.description)} <Link to="/openapi.json">/openapi.json</Link> describes it for programs.
        </p>
        <Cards>
          {[...Map.groupBy(operations, ({ tags }) => tags![0]!)].map(([title, routes], index) => (
            <Card id={`routes-${index}`} title={title} wide>
              {routes.map((route) => <Route operation={route} examples={examples} />)}
            </Card>
          ))}
          <Card id="types" title="Types" wide>
            {Object.entries(components!.schemas!).map(([name, schema]) => (
              <details>
                <summary>{name}</summary>
                <div id={`type-${name}`}>
                  <Keys schema={schema as Schema} />
                </div>
              </details>
            ))}
          </Card>
        </Cards>
      </>
    );
    return { title: "The API", body };
  },
});
