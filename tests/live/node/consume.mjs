// The consumer protocol of tests/live/README.md, over kafkajs: consume.mjs SETTINGS
import { existsSync, openSync, readFileSync, renameSync, writeFileSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { DeadLetter, finishWhen, OrderedConsumer, RetryAfter } from "kpart/kafkajs";

const settings = JSON.parse(process.argv[2]);
const journal = openSync(settings.journal, "a");

function write(event, key, number) {
  writeSync(journal, `${event} ${process.pid} ${key} ${number}\n`);
}

function read({ message: { key, value, headers } }) {
  const fields = JSON.parse(value ?? headers.value);
  return { ...fields, key: fields.as ?? key };
}

async function handle(delivery, call) {
  const { key, n, sleep_ms: sleepMs, wait_for: gate, fail_until: cure, ...value } = read(delivery);
  const { attempt, late } = delivery;
  if (attempt < value.ask_until) throw new RetryAfter(10);
  if (attempt < value.hang_until) await sleep(3_600_000, null, { signal: call.signal });
  if (value.refuse) throw new DeadLetter("told to");
  if (late) write("late", key, n);
  write("start", key, n);
  if (sleepMs) await sleep(sleepMs);
  while (gate && !existsSync(gate)) await sleep(20);
  if (cure && !existsSync(cure)) {
    write("fail", key, n);
    throw new Error("poison");
  }
  write("done", key, n);
}

async function handleBatch(deliveries, call) {
  write("batch", "-", deliveries.length);
  const fails = ({ fail_until: cure, refuse }) => refuse || (cure && !existsSync(cure));
  if (deliveries.length > 1 && deliveries.map(read).some(fails))
    throw new Error("the batch is refused whole");
  for (const delivery of deliveries) await handle(delivery, call);
}

async function operate(folder) {
  // Only this test's runs load the optional client.
  const { registerMetrics } = await import("kpart/prometheus");
  const { register } = createRequire(import.meta.resolve("kpart/prometheus"))("prom-client");
  registerMetrics(consumer);
  for (;;) {
    consumer[existsSync(`${folder}/pause`) ? "pause" : "resume"]();
    const { state, healthy } = consumer.health();
    writeFileSync(
      `${folder}/report.new`,
      `# ${state} ${healthy ? "healthy" : "unhealthy"}\n${await register.metrics()}`,
    );
    renameSync(`${folder}/report.new`, `${folder}/report`);
    await sleep(100, null, { ref: false });
  }
}

function lookup(topic, key) {
  const done = readFileSync(settings.journal, "ascii").matchAll(
    new RegExp(`^done \\d+ ${key} (\\d+)$`, "gm"),
  );
  return 1 + [...done].reduce((highest, [, number]) => Math.max(highest, Number(number)), 0);
}

function orderOf({ by, header, field, ...given }) {
  if (by === "timestamp")
    return { by, maxDisorderMs: given.max_disorder_ms, maxFutureMs: given.max_future_ms };
  return {
    by,
    header,
    number: field && (({ message }) => JSON.parse(message.value)[field]),
    lookup: given.lookup === false ? undefined : lookup,
    gapTimeoutMs: given.gap_timeout_ms,
    maxIdleKeys: given.max_idle_keys,
  };
}

function onNotice({ code, text }) {
  writeSync(2, `notice ${code} ${text}\n`);
  if (code === "cluster_down") write("down", "-", 0);
}

const clusters = settings.clusters.map((properties) => ({
  brokers: properties["bootstrap.servers"].split(","),
  groupId: properties["group.id"],
  sessionTimeout: properties["session.timeout.ms"] && Number(properties["session.timeout.ms"]),
  heartbeatInterval: properties["heartbeat.interval.ms"] && Number(properties["heartbeat.interval.ms"]),
  autoCommit: properties["enable.auto.commit"],
  fromBeginning: properties["auto.offset.reset"] && properties["auto.offset.reset"] === "earliest",
  logLevel: 0,
  ...(properties["sasl.username"] && {
    ssl: { ca: readFileSync(properties["ssl.ca.location"]) },
    sasl: {
      mechanism: "plain",
      username: properties["sasl.username"],
      password: properties["sasl.password"],
    },
  }),
  connectionTimeout: 30_000,
}));

const work = settings.batch ? handleBatch : handle;
const handler = settings.future ? (given, call) => finishWhen(work(given, call)) : work;
const consumer = new OrderedConsumer(clusters, [settings.topic, ...(settings.other_topics ?? [])], handler, {
  batch: settings.batch,
  poisonWaitMs: settings.poison_wait_ms,
  handlerTimeoutMs: settings.handler_timeout_ms,
  stuckAfterMs: settings.stuck_after_ms,
  orderBy: settings.order_by,
  keyHeader: settings.key_header,
  keyName: settings.key_name,
  keyFunction: settings.key_name && ((record) => read(record).key),
  acrossTopics: settings.across_topics,
  move: settings.move && { from: settings.move[0], to: settings.move[1] },
  growthWaitMs: settings.growth_wait_ms,
  ...(settings.operator && {
    onAssign: (partitions) => write("assigned", "-", partitions.length),
    onRevoke: (partitions, lost) => write(lost ? "lost" : "revoked", "-", partitions.length),
  }),
  workers: settings.workers,
  maxBuffered: settings.max_buffered,
  maxBufferedBytes: settings.max_buffered_bytes,
  drainTimeoutMs: settings.drain_timeout_ms,
  metadataBytes: settings.metadata_bytes,
  hotKeys: settings.hot_keys,
  commitIntervalMs: 200,
  retryBackoffMaxMs: 200,
  clusterDown: settings.cluster_down,
  order: settings.order && orderOf(settings.order),
  onNotice,
  ...(settings.dead_letter_after && {
    deadLetterAfter: settings.dead_letter_after,
    deadLetter: (delivery) => write("dead", read(delivery).key, read(delivery).n),
  }),
});
if (settings.operator) void operate(settings.operator);
process.on("SIGTERM", () => consumer.stop());
await consumer.run().catch((error) => {
  writeSync(2, `error ${error.code} ${error.message}\n`);
  process.exit(1);
});
