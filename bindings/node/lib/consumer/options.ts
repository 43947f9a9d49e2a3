// Checks the shape of the consumer's arguments. Core checks the values, and holds the defaults.
import { badArgument, checkMilliseconds, refuseUnknownOptions } from "../errors";
import { native } from "../native";
import { type ConsumerOptions, OPTIONS } from "./option-table";
import type { Pairs, Scheduler } from "./scheduler";
import type { BySequence, ClusterConfig } from "./types";

type Shape = Record<string, readonly string[]>;

const NUMBER = ["number"];
const STRING = ["string"];
const FUNCTION = ["function"];

const ORDERING: Shape = { by: STRING, header: STRING, headerFormat: STRING, late: ["string", "function"] };
const BY_TIMESTAMP: Shape = { ...ORDERING, maxDisorderMs: NUMBER, maxFutureMs: NUMBER };
const BY_SEQUENCE: Shape = {
  ...ORDERING,
  number: FUNCTION,
  lookup: FUNCTION,
  firstSequence: NUMBER,
  gapTimeoutMs: NUMBER,
  unknownKeys: STRING,
  maxIdleKeys: NUMBER,
  duplicates: STRING,
};

const MOVE: Shape = { from: STRING, to: STRING, topics: ["object"] };

/** kafkajs's own defaults. */
const CONSUMER_DEFAULTS = {
  sessionTimeout: 30_000,
  rebalanceTimeout: 60_000,
  heartbeatInterval: 3000,
};
const MUST_BE_OFF = ["autoCommit", "eachBatchAutoResolve"];
const SETTINGS = [
  ...["brokers", "groupId", "fromBeginning", "clientId", "ssl", "sasl", "retry", "socketFactory"],
  ...["connectionTimeout", "authenticationTimeout", "reauthenticationThreshold", "requestTimeout"],
  ...["enforceRequestTimeout", "logLevel", "logCreator", "partitionAssigners", "maxWaitTimeInMs"],
  ...["allowAutoTopicCreation", "maxInFlightRequests", "readUncommitted"],
  ...["metadataMaxAge", "maxBytesPerPartition", "minBytes", "maxBytes"],
  ...Object.keys(CONSUMER_DEFAULTS),
];

/** @internal */
export type Settings = ClusterConfig & typeof CONSUMER_DEFAULTS;

/** @internal */
export function settingsOf(config: ClusterConfig): Settings {
  const given = Object.entries(Object(config) as object).filter(([, value]) => value !== undefined);
  const kept = Object.fromEntries(given) as ClusterConfig;
  refuseUnknownOptions(Object.fromEntries(given.filter(([name]) => !MUST_BE_OFF.includes(name))), SETTINGS);
  if (typeof kept.brokers !== "function" && !(Array.isArray(kept.brokers) && kept.brokers.length > 0)) {
    throw badArgument('config must be an object with brokers, such as { brokers: ["localhost:9092"] }');
  }
  if (typeof kept.groupId !== "string" || kept.groupId === "") {
    throw badArgument("groupId is missing: every cluster needs one, to store its offsets");
  }
  const settings = { ...CONSUMER_DEFAULTS, ...kept };
  for (const name of [
    "sessionTimeout",
    "rebalanceTimeout",
    "heartbeatInterval",
    "maxWaitTimeInMs",
  ] as const) {
    checkMilliseconds(name, settings[name] ?? 1);
  }
  if (settings.heartbeatInterval >= settings.sessionTimeout) {
    throw badArgument("heartbeatInterval must be below sessionTimeout");
  }
  return settings;
}

/** @internal */
export function checkOptions(options: ConsumerOptions): void {
  checkShape(options, OPTIONS);
  const { move, order } = options;
  if (move !== undefined) {
    if (!move?.from || !move.to || !Array.isArray(move.topics ?? [])) {
      throw badArgument('move must be like { from: "crc32:6", to: "murmur2" }, and its topics a list');
    }
    checkShape(move, MOVE);
  }
  if (order === undefined) return;
  if (order?.by !== "timestamp" && order?.by !== "sequence") {
    throw badArgument('order.by must be "timestamp" or "sequence"');
  }
  checkShape(order, order.by === "timestamp" ? BY_TIMESTAMP : BY_SEQUENCE);
  if ((order.late as string) === "divert") throw badArgument("to divert late records, make late a function");
  if (order.by === "timestamp") return;
  if (Boolean(order.header) === Boolean(order.number)) {
    throw badArgument("ordering by sequence needs either header or number");
  }
  if ((order.unknownKeys as string) === "lookup" || (order.lookup && order.unknownKeys)) {
    throw badArgument('give either a lookup function, or unknownKeys as "wait" or "adopt"');
  }
}

function checkShape(options: object, shape: Shape): void {
  refuseUnknownOptions(options, Object.keys(shape));
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && !shape[name].includes(typeof value)) {
      throw badArgument(`${name} must be of type ${shape[name].join(" or ")}, not ${typeof value}`);
    }
  }
}

/** @internal The settings that the scheduler reads, under librdkafka's names. */
export function pairsOf(settings: Settings): Pairs {
  const { brokers } = settings;
  const values = {
    ...Object.fromEntries(Object.entries(settings).filter(([name]) => MUST_BE_OFF.includes(name))),
    "bootstrap.servers": Array.isArray(brokers) ? brokers.join() : "?",
    "group.id": settings.groupId,
    "auto.offset.reset": settings.fromBeginning ? "earliest" : "latest",
    "isolation.level": settings.readUncommitted ? "read_uncommitted" : "read_committed",
    "max.poll.interval.ms": settings.rebalanceTimeout,
    "session.timeout.ms": settings.sessionTimeout,
    "heartbeat.interval.ms": settings.heartbeatInterval,
    "fetch.wait.max.ms": settings.maxWaitTimeInMs,
    "max.partition.fetch.bytes": settings.maxBytesPerPartition,
    "topic.metadata.refresh.interval.ms": settings.metadataMaxAge,
  };
  return Object.entries(values).flatMap(([name, value]): Pairs =>
    value === undefined ? [] : [[name, String(value)]],
  );
}

/** @internal */
export function createScheduler(clusters: Settings[], topics: string[], options: ConsumerOptions): Scheduler {
  const { by, late, lookup, ...ordering } = (options.order ?? {}) as Partial<BySequence>;
  const { move, ...plain } = options;
  const values = {
    ...plain,
    ...ordering,
    ...(lookup && { unknownKeys: "lookup" }),
    order: by,
    moveFrom: move?.from,
    moveTo: move?.to,
    moveTopics: move?.topics?.join(),
    late: typeof late === "function" ? "divert" : late,
    hasDeadLetter: Boolean(options.deadLetter),
    hasKeyFunction: Boolean(options.keyFunction),
    hasHooks: Boolean(options.onAssign ?? options.onRevoke),
    canCancel: true,
  };
  const given = Object.entries(values)
    .filter(([, value]) => ["string", "number", "boolean"].includes(typeof value))
    .map(([name, value]): Pairs[0] => [name.replace(/[A-Z]/g, "_$&").toLowerCase(), String(value)]);
  return new native.Scheduler(given, topics, clusters.map(pairsOf));
}
