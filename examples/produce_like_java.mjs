// Sends each line "KEY VALUE" of standard input to the partition that a Java producer would choose.
// Run it with node-rdkafka installed: node produce_like_java.mjs BROKERS TOPIC < lines.txt
import { once } from "node:events";
import { createInterface } from "node:readline";
import { usePartitioner } from "kpart/rdkafka";
import Kafka from "node-rdkafka";

const [brokers, topic] = process.argv.slice(2);
const producer = new Kafka.Producer({
  "bootstrap.servers": brokers,
  "enable.idempotence": true,
  dr_cb: true,
});
await once(producer.connect(), "ready");
producer.setPollInterval(50);

// Listing the topic makes a missing one an error now, before any input is read.
const counts = await usePartitioner(producer, { scheme: "murmur2", topics: [topic] });
console.log(`${topic} has ${counts.get(topic)} partitions`);

const failures = [];
let unreported = 0;
producer.on("delivery-report", (error) => {
  unreported--;
  if (error) failures.push(error);
});

async function waitUntilUnreportedIsAtMost(limit) {
  while (unreported > limit) await once(producer, "delivery-report");
}

for await (const line of createInterface({ input: process.stdin })) {
  const [key, ...words] = line.split(" ");
  // The client's queue is limited, so let it drain when the input is faster than the broker.
  await waitUntilUnreportedIsAtMost(10_000);
  producer.produce(topic, null, Buffer.from(words.join(" ")), key);
  unreported++;
}
await waitUntilUnreportedIsAtMost(0);
producer.disconnect();

if (failures.length > 0) {
  console.error(`${failures.length} of the records were not delivered: ${failures[0].message}`);
  process.exitCode = 1;
}
