// The consumer protocol of tests/live/README.md, over kafkajs: consume.mjs SETTINGS
import { existsSync, openSync, readFileSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { OrderedConsumer } from "kpart/kafkajs";

const settings = JSON.parse(process.argv[2]);
const journal = openSync(settings.journal, "a");

function write(event, key, number) {
  writeSync(journal, `${event} ${process.pid} ${key} ${number}\n`);
}

async function handle({ message: { key, value }, late }) {
  const { n, sleep_ms: sleepMs, wait_for: gate, fail_until: cure } = JSON.parse(value);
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

function orderOf({ by, header, ...limits }) {
  return by === "sequence"
    ? { by, header, lookup, gapTimeoutMs: limits.gap_timeout_ms }
    : { by, maxDisorderMs: limits.max_disorder_ms, maxFutureMs: limits.max_future_ms };
}

const clusters = settings.clusters.map((properties) => ({
  brokers: properties["bootstrap.servers"].split(","),
  groupId: properties["group.id"],
  sessionTimeout: Number(properties["session.timeout.ms"]),
  heartbeatInterval: Number(properties["heartbeat.interval.ms"]),
  autoCommit: properties["enable.auto.commit"],
  fromBeginning: true,
  connectionTimeout: 30_000,
}));

const consumer = new OrderedConsumer(clusters, [settings.topic], handle, {
  workers: settings.workers,
  maxBuffered: settings.max_buffered,
  hotKeys: settings.hot_keys,
  commitIntervalMs: 200,
  retryBackoffMaxMs: 200,
  clusterDown: settings.cluster_down,
  order: settings.order && orderOf(settings.order),
  onNotice: ({ code }) => code === "cluster_down" && write("down", "-", 0),
  ...(settings.dead_letter_after && {
    deadLetterAfter: settings.dead_letter_after,
    deadLetter: ({ message }) => write("dead", message.key, JSON.parse(message.value).n),
  }),
});
process.on("SIGTERM", () => consumer.stop());
await consumer.run();
