// The Node driver as bench/consumer/contender.py describes: contender.mjs NAME BROKERS TOPIC GROUP HANDLER_MS ROOM
import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { OrderedConsumer } from "kpart/kafkajs";

const [, brokers, topic, groupId, handlerMs, room] = process.argv.slice(2);
const handled = [];

async function handle({ message }) {
  if (handlerMs !== "0") await sleep(Number(handlerMs));
  handled.push([message, performance.timeOrigin + performance.now()]);
}

setInterval(() => {
  const lines = handled.splice(0).map(([{ key, value }, ms]) => `${key} ${value} ${Math.round(ms * 1000)}\n`);
  writeSync(1, lines.join(""));
}, 100);

const config = { brokers: [brokers], groupId, fromBeginning: true, logLevel: 0 };
await new OrderedConsumer(config, [topic], handle, { maxBuffered: Number(room) }).run();
