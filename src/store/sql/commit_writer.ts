import type { BlockCommit, CommitEnd } from "../block_engine.ts";
import type { TableChanges } from "../view.ts";
import type { SqlSession } from "./database.ts";
import { SqlWriter } from "./writer.ts";

const CHANGES_PER_STATEMENT = 50_000;

async function writeChanges(session: SqlSession, queued: readonly TableChanges[]): Promise<void> {
  for (const [table, groups] of Map.groupBy(queued, ([table]) => table)) {
    const changes = groups.flatMap(([, group]) => group);
    for (let start = 0; start < changes.length; start += CHANGES_PER_STATEMENT) {
      const batch = changes.slice(start, start + CHANGES_PER_STATEMENT);
      await new SqlWriter(session).change([table, batch.filter(({ before }) => before !== undefined)]);
      await session.append(table.name, batch.filter(({ before }) => before === undefined).map(({ after }) => after!));
    }
  }
}

/**
 * Makes a commit's changes within a transaction. A connection runs one statement at a time, so changes are queued until
 * the next read has returned. The server then writes them while the caller works on the rows that it has read.
 */
export async function applyCommitChanges(session: SqlSession, { change }: BlockCommit): Promise<CommitEnd> {
  const queued: TableChanges[] = [];
  let writing = Promise.resolve();
  try {
    const end = await change({
      view: {
        async select(table, query) {
          await writing;
          const rows = await new SqlWriter(session).select(table, query);
          writing = writeChanges(session, queued.splice(0));
          // The error is thrown later, where this promise is awaited.
          writing.catch(() => {});
          return rows;
        },
      },
      write(changes) {
        queued.push(changes);
      },
    });
    await writing;
    await writeChanges(session, queued);
    return end;
  } finally {
    // A rollback cannot be sent in the middle of a COPY.
    await writing.catch(() => {});
  }
}
