// The consumer protocol of tests/live/README.md, over kafkajs: consume.mjs SETTINGS
import { existsSync, openSync, readFileSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { OrderedConsumer } from "kpart/kafkajs";

const settings = JSON.parse(process.argv[2]);
const journal = openSync(settings.journal, "a");

function write(event, key, number) {
  writeSync(journal, `${event} ${process.pid} ${key} ${number}\n`);
}

async function handle({ message: { key, value, headers }, late }) {
  const { n, sleep_ms: sleepMs, wait_for: gate, fail_until: cure } = JSON.parse(value ?? headers.value);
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
  sessionTimeout: Number(properties["session.timeout.ms"]),
  heartbeatInterval: Number(properties["heartbeat.interval.ms"]),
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

const consumer = new OrderedConsumer(clusters, [settings.topic], handle, {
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
    deadLetter: ({ message }) => write("dead", message.key, JSON.parse(message.value).n),
  }),
});
process.on("SIGTERM", () => consumer.stop());
await consumer.run().catch((error) => {
  writeSync(2, `error ${error.code} ${error.message}\n`);
  process.exit(1);
});
