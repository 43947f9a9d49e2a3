import { causeOf, type Connection, isFatal, type Member } from "./connection";
import type { Action, CommitResult } from "./scheduler";

/** @internal Another cluster than home has no members, only offsets. */
export const NO_MEMBER: Member = { memberId: "", groupGenerationId: -1 };

/** @internal Sends one cluster's commits, a request at a time, so that an older one never lands on a newer. */
export class Committer {
  #sent: Promise<void> = Promise.resolve();

  constructor(
    private readonly connection: Connection,
    private readonly report: (id: number, result: CommitResult) => void,
    private readonly fail: (error: unknown) => void,
  ) {}

  /** The commits carry the generation that they were made in, so the broker refuses them in a later one. */
  send(commits: Action[], member: Member | undefined): void {
    this.#sent = this.#sent.then(async () => {
      const result = member ? await this.#request(commits, member) : "Failed";
      // The broker's refusal does not say whose metadata it means, but it does mean the longest.
      const longest = commits.reduce((most, { text }) => Math.max(most, text.length), 0);
      for (const { id, text } of commits) {
        this.report(id, result === "MetadataTooLarge" && text.length < longest ? "Failed" : result);
      }
    });
  }

  /** Resolves when everything sent so far has been answered. */
  settled(): Promise<void> {
    return this.#sent;
  }

  async #request(commits: Action[], member: Member): Promise<CommitResult> {
    const { connection } = this;
    const topics = connection.byTopic(
      commits.map(({ source, offset, text }) => ({ ...source, offset, text })),
      ({ offset, text }) => ({ offset: String(offset), metadata: text }),
    );
    try {
      await connection.toCoordinator((coordinator) =>
        coordinator.offsetCommit({ groupId: connection.settings.groupId, ...member, topics }),
      );
      return "Stored";
    } catch (error) {
      const cause = causeOf(error);
      if (cause.type === "OFFSET_METADATA_TOO_LARGE") return "MetadataTooLarge";
      if (isFatal(cause) && cause.type?.endsWith("AUTHORIZATION_FAILED")) this.fail(cause);
      return "Failed";
    }
  }
}
