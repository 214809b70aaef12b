export interface Progress {
  /** Names the phase, such as `scan`. The rate and the ETA start afresh when it changes. */
  readonly phase: string;
  readonly done: number;
  readonly total: number;
  /** Names what `done` counts, in the plural. */
  readonly unit: string;
  readonly detail?: string;
}

/** A job reports its notes and progress through this. */
export interface Reporter {
  note(message: string): void;
  progress(progress: Progress): void;
}

export const silentReporter: Reporter = { note() {}, progress() {} };
