export type EventType =
  | "node_down"
  | "node_up"
  | "node_forked"
  | "node_rejoined"
  | "received"
  | "spent"
  | "reorg"
  | "job_failing"
  | "job_stale"
  | "job_recovered";

export interface EventFacts {
  readonly type: EventType;
  /** Names the watched thing or the job. */
  readonly label: string;
  readonly text: string;
  readonly address?: string;
  readonly height?: number;
  readonly block_hash?: string;
  readonly received_sat?: bigint;
  readonly sent_sat?: bigint;
  readonly balance_sat?: bigint;
  /** A reorg takes back the event with this id. It is null if the change came before the watch did. */
  readonly reverts?: string | null;
}

/** A receiver gets this as JSON. It may get an event twice, with the same id. */
export interface AlertEvent extends EventFacts {
  readonly id: string;
  readonly time: string;
  readonly network: string;
}
