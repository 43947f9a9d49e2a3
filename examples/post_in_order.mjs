// Posts each record's value to a URL, many keys at once and each key in order:
// node post_in_order.mjs BROKERS TOPIC URL
import { DeadLetter, OrderedConsumer, RetryAfter } from "kpart/kafkajs";

const [brokers, topic, url] = process.argv.slice(2);

async function post({ message }, { signal }) {
  const response = await fetch(url, { method: "POST", body: message.value, signal });
  const answer = await response.text();
  if (response.status === 429) throw new RetryAfter(1000);
  if (response.status === 400) throw new DeadLetter(answer); // No retry would help.
  if (!response.ok) throw new Error(`status ${response.status}: ${answer}`);
}

function report({ partition, message }, error) {
  console.log(`refused: partition ${partition}, offset ${message.offset}: ${error.message}`);
}

const config = { brokers: brokers.split(","), groupId: `${topic}-post`, fromBeginning: true };
const consumer = new OrderedConsumer(config, [topic], post, { handlerTimeoutMs: 10_000, deadLetter: report });
process.on("SIGTERM", () => consumer.stop());
await consumer.run();
