/** Shows what each job is doing, as `bitcensus status` does. */
import type { JobStatus } from "../../ops/status.ts";
import { activityText, lastSuccessText, resultText } from "../../ops/status_words.ts";
import { Card, Cards } from "../widgets/cards.tsx";
import { Table } from "../widgets/tables.tsx";
import { type Markup, STATUS_PATH } from "../widgets/visit.ts";
import { declarePage } from "./page.ts";

function Activity({ name, job }: { name: string; job: JobStatus }): Markup {
  const { progress } = job;
  return (
    <>
      {progress && <progress value={progress.done} max={progress.total} aria-label={`Progress of ${name}`} />}
      {activityText(job)}
    </>
  );
}

export const STATUS_PAGE = declarePage({
  path: STATUS_PATH,
  query: {},
  isLive: true,
  async draw(_visit, { services }) {
    const status = await services.status();
    const { jobs, problems } = status;
    const rows = Object.entries(jobs).map(([name, job]) => [
      name,
      job.state,
      <Activity name={name} job={job} />,
      lastSuccessText(name, job),
      resultText(name, status),
      job.problem,
    ]);
    const body = (
      <div data-refresh>
        <Cards>
          <Card id="jobs" title="Jobs" wide note="The time left is that of the phase. Other phases may follow it.">
            <Table name="Jobs" head={["Job", "State", "Now", "Last success", "Result", "Problem"]} rows={rows} />
          </Card>
          <Card id="problems" title="Problems" wide>
            {problems.length === 0 ? <p class="empty">None.</p> : <ul>{problems.map((text) => <li>{text}</li>)}</ul>}
          </Card>
        </Cards>
      </div>
    );
    return { title: "Status", body };
  },
});
