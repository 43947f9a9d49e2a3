import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** The reference: Java's own producer with its default partitioner, and no kpart. */
public final class Produce {
  private Produce() {}

  public static void main(String[] arguments) throws Exception {
    Map<String, Object> config = Map.of("bootstrap.servers", arguments[0], "metadata.max.age.ms", 1000);
    var input = new BufferedReader(new InputStreamReader(System.in, US_ASCII));
    var unacknowledged = new ArrayList<Future<RecordMetadata>>();
    try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new StringSerializer())) {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        if (line.equals("flush")) {
          for (var sent : unacknowledged) {
            sent.get();
          }
          unacknowledged.clear();
          System.out.println("ok");
        } else {
          String[] fields = line.split(" ");
          unacknowledged.add(producer.send(new ProducerRecord<>(arguments[1], key(fields[0]), fields[1])));
        }
      }
    }
  }

  private static byte[] key(String field) {
    return switch (field) {
      case "null" -> null;
      case "empty" -> new byte[0];
      default -> HexFormat.of().parseHex(field);
    };
  }
}
