import formatOne from "../../schema/state/alerts_1.sql" with { type: "text" };
import { toJson } from "../base/json.ts";
import { JobState, type StateFormat } from "../state/job_state.ts";
import type { AlertEvent, EventFacts, EventType } from "./event.ts";

const ALERT_STATE: StateFormat = { job: "alerts", migrations: [formatOne] };
/** Each change is in a block of its own, so this covers a reorg of two days. */
const CHANGES_KEPT = 288;

/** Holds a watch's lifetime totals as of a block. The amounts are text, since they may pass 2^53. */
export interface SavedChange {
  readonly height: number;
  /** The hash is null for a watch that has never been used. */
  readonly hash: string | null;
  readonly received: string;
  readonly sent: string;
  /** There is no event for what happened before the watch began. */
  readonly event?: Pick<AlertEvent, "id" | "text">;
}

export class AlertState extends JobState {
  readonly #networkId: string;
  readonly #receivers: readonly string[];

  constructor(folder: string, networkId: string, receivers: readonly string[]) {
    super(folder, ALERT_STATE, "run");
    this.#networkId = networkId;
    this.#receivers = receivers;
  }

  /** Call this in the transaction that records the event's cause, so that a kill loses neither. */
  enqueue(facts: EventFacts): AlertEvent {
    const event = { id: crypto.randomUUID(), time: new Date().toISOString(), network: this.#networkId, ...facts };
    for (const receiver of this.#receivers) {
      this.file.run("INSERT INTO outbox (receiver, event) VALUES (?, ?)", receiver, toJson(event, 0));
    }
    return event;
  }

  oldestEvent(receiver: string): { position: number; event: string } | undefined {
    return this.file.get("SELECT position, event FROM outbox WHERE receiver = ? ORDER BY position LIMIT 1", receiver);
  }

  removeEvent(position: number): void {
    this.file.run("DELETE FROM outbox WHERE position = ?", position);
  }

  condition(subject: string): EventType | undefined {
    return this.file.get<{ event_type: EventType }>("SELECT event_type FROM conditions WHERE subject = ?", subject)
      ?.event_type;
  }

  setCondition(subject: string, type: EventType | undefined): void {
    if (type === undefined) this.file.run("DELETE FROM conditions WHERE subject = ?", subject);
    else this.file.run("REPLACE INTO conditions VALUES (?, ?)", subject, type);
  }

  /** Returns the height after which a watch's changes are news. The first height that is given stands. */
  startHeight(watch: string, nodeHeight: number | undefined): number | undefined {
    const saved = this.file.get<{ height: number }>(
      "SELECT start_height AS height FROM watches WHERE watch = ?",
      watch,
    );
    if (saved === undefined && nodeHeight !== undefined) {
      this.file.run("INSERT INTO watches VALUES (?, ?)", watch, nodeHeight);
    }
    return saved?.height ?? nodeHeight;
  }

  /** Lists a watch's changes, newest first. */
  changes(watch: string): SavedChange[] {
    return this.file.all<{ change: string }>("SELECT change FROM changes WHERE watch = ? ORDER BY height DESC", watch)
      .map(({ change }) => JSON.parse(change));
  }

  addChange(watch: string, change: SavedChange): void {
    this.file.run("REPLACE INTO changes VALUES (?, ?, ?)", watch, change.height, JSON.stringify(change));
    this.file.run(
      `DELETE FROM changes WHERE watch = ?1 AND height NOT IN (
         SELECT height FROM changes WHERE watch = ?1 ORDER BY height DESC LIMIT ?2)`,
      watch,
      CHANGES_KEPT,
    );
  }

  dropChange(watch: string, { height }: SavedChange): void {
    this.file.run("DELETE FROM changes WHERE watch = ? AND height = ?", watch, height);
  }
}
