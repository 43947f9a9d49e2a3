import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import java.io.BufferedOutputStream;
import java.io.PrintStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Confluent's parallel-consumer, with the arguments and output of contender.py. */
public final class Contender {
  private static final int WORKERS = 16;

  private Contender() {}

  public static void main(String[] arguments) throws InterruptedException {
    Map<String, Object> config = Map.of(
        "bootstrap.servers", arguments[1],
        "group.id", arguments[3],
        "auto.offset.reset", "earliest",
        "enable.auto.commit", false);
    long handlerNanos = Long.parseLong(arguments[4]) * 1_000_000;
    var options = ParallelConsumerOptions.<String, String>builder()
        .consumer(new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer()))
        .ordering(ParallelConsumerOptions.ProcessingOrder.KEY)
        .maxConcurrency(WORKERS)
        .messageBufferSize(Integer.parseInt(arguments[5]))
        .build();

    var output = new PrintStream(new BufferedOutputStream(System.out, 1 << 16));
    var processor = ParallelStreamProcessor.createEosStreamProcessor(options);
    processor.subscribe(List.of(arguments[2]));
    processor.poll(record -> {
      long end = System.nanoTime() + handlerNanos;
      while (System.nanoTime() < end) {
        LockSupport.parkNanos(end - System.nanoTime());
      }
      long micros = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
      output.println(record.key() + " " + record.value() + " " + micros);
    });
    while (true) {
      Thread.sleep(100);
      output.flush();
    }
  }
}
