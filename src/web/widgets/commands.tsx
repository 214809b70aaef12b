/** Shows commands so that they can be copied and run. */
import { commandLine, splitAtCommand } from "../command_line.ts";
import { type Markup, useVisit } from "./visit.ts";

export function ShellLine({ line }: { line: string }): Markup {
  return (
    <span class="copyable">
      <code>{line}</code>
    </span>
  );
}

export function Command({ words }: { words: string }): Markup {
  const { store } = useVisit();
  return (
    <>
      <ShellLine line={commandLine(words, store)} />
      {store.variables.length > 0 && ` (first set ${store.variables.join(" and ")} as for this site)`}
    </>
  );
}

/** Shows an error's message or an answer's note, which has no full stop of its own and may end in a command. */
export function Message({ children: message }: { children: string }): Markup {
  const { text, words } = splitAtCommand(message);
  return <>{text}{words === undefined ? "." : <Command words={words} />}</>;
}
