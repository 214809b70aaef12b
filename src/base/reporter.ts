export interface Progress {
  /** The phase, such as `scan`. Rate and ETA start afresh when it changes. */
  readonly phase: string;
  readonly done: number;
  readonly total: number;
  /** What `done` counts, in the plural. */
  readonly unit: string;
  readonly detail?: string;
}

/** Where a job says what it is doing. */
export interface Reporter {
  note(message: string): void;
  progress(progress: Progress): void;
}

export const silentReporter: Reporter = { note() {}, progress() {} };
