import { failure } from "./errors";

export interface CountListeners {
  /** Called when a refresh finds another partition count. From then on most keys go elsewhere. */
  onChange?: (topic: string, before: number, after: number) => void;
  /** Called when a refresh fails. The last count stands. */
  onRefreshError?: (topic: string, error: Error) => void;
}

/** @internal Partition counts for a client without a partitioner hook, refreshed off the send path. */
export class CountCache {
  readonly #counts = new Map<string, number>();
  #timer: NodeJS.Timeout | undefined;
  #refreshing = false;

  constructor(
    private readonly fetchCount: (topic: string) => Promise<number>,
    private readonly pinned: ReadonlyMap<string, number>,
    private readonly refreshMs: number,
    private readonly listeners: CountListeners,
  ) {}

  get(topic: string): number {
    const count = this.pinned.get(topic) ?? this.#counts.get(topic);
    if (count === undefined) {
      const remedy = "list it in `topics`, pin its count, or await addTopic()";
      throw failure("unknown_topic", `no partition count for topic ${JSON.stringify(topic)}: ${remedy}`);
    }
    return count;
  }

  async add(topic: string): Promise<void> {
    if (this.pinned.has(topic) || this.#counts.has(topic)) return;
    const count = await this.fetchCount(topic);
    if (!this.#counts.has(topic)) this.#counts.set(topic, count);
  }

  start(): void {
    this.#timer ??= setInterval(() => void this.#refreshAll(), this.refreshMs).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  // One request at a time: each holds one of libuv's four threads, for its whole timeout in an outage.
  async #refreshAll(): Promise<void> {
    if (this.#refreshing) return;
    this.#refreshing = true;
    try {
      for (const [topic, before] of this.#counts) {
        const after = await this.fetchCount(topic).catch((error: Error) => {
          if (this.#timer) this.listeners.onRefreshError?.(topic, error);
          return before;
        });
        this.#counts.set(topic, after);
        if (after !== before) this.listeners.onChange?.(topic, before, after);
      }
    } finally {
      this.#refreshing = false;
    }
  }
}
