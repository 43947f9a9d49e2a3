import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Duration;
import java.util.Collections;
import java.util.HexFormat;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.AppInfoParser;
import org.apache.kafka.common.utils.Utils;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.cloud.stream.binder.PartitionHandler;
import org.springframework.cloud.stream.binder.ProducerProperties;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.messaging.support.GenericMessage;

/** The oracle for kafka-clients, Spring Cloud Stream and Azure Event Hubs. */
public final class Oracle {
    private static final HexFormat HEX = HexFormat.of();
    private static final int LONGEST_ARRAY = 100_000;

    private static Object eventHubsResolver;

    private Oracle() {}

    public static void main(String[] args) throws Exception {
        var lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            System.out.println(answer(line.split("\t", -1)));
        }
    }

    private static Object answer(String[] question) throws Exception {
        String subject = question[0] + " " + question[1];
        return switch (subject) {
            case "version java" -> AppInfoParser.getVersion();
            case "version spring-cloud-stream" -> PartitionHandler.class.getPackage().getImplementationVersion();
            case "version azure-event-hubs-java" -> eventHubsVersion();
            case "place azure-event-hubs-java/default" ->
                placeWithEventHubs(decode(question[2]), Integer.parseInt(question[3]));
            case "place java/default" -> placeWithKafka(decode(question[2]), Integer.parseInt(question[3]));
            case "place spring-cloud-stream/default" ->
                placeWithSpring(decode(question[2]), Integer.parseInt(question[3]));
            case "hash java/murmur2" -> Utils.murmur2(decode(question[2]));
            default -> HEX.formatHex(encode(subject, question[2]));
        };
    }

    private static byte[] decode(String key) {
        return key.equals("null") ? null : HEX.parseHex(key);
    }

    private static byte[] encode(String subject, String input) {
        return switch (subject) {
            case "encode java/text" -> Serdes.String().serializer().serialize("topic", input);
            case "encode java/short" -> Serdes.Short().serializer().serialize("topic", Short.valueOf(input));
            case "encode java/int" -> Serdes.Integer().serializer().serialize("topic", Integer.valueOf(input));
            case "encode java/long" -> Serdes.Long().serializer().serialize("topic", Long.valueOf(input));
            case "encode java/uuid" -> Serdes.UUID().serializer().serialize("topic", UUID.fromString(input));
            default -> throw new IllegalArgumentException("unknown question: " + subject);
        };
    }

    private static Object placeWithKafka(byte[] key, int count) throws Exception {
        return key == null ? placeNullKey() : BuiltInPartitioner.partitionForKey(key, count);
    }

    /** The rule for a null key is private to the producer, which is given a silent socket for a broker. */
    private static Object placeNullKey() throws Exception {
        Method partition = KafkaProducer.class.getDeclaredMethod(
                "partition", ProducerRecord.class, byte[].class, byte[].class, Cluster.class);
        partition.setAccessible(true);
        try (var broker = new ServerSocket(0, 0, InetAddress.getByName("127.0.0.1"))) {
            // An idempotent producer would wait for its id before closing.
            Map<String, Object> config =
                    Map.of("bootstrap.servers", "127.0.0.1:" + broker.getLocalPort(), "enable.idempotence", false);
            var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
            Object choice = partition.invoke(producer, new ProducerRecord<>("topic", null), null, null, null);
            producer.close(Duration.ZERO);
            return choice.equals(RecordMetadata.UNKNOWN_PARTITION) ? "-" : choice;
        }
    }

    private static boolean isText(byte[] key) {
        try {
            UTF_8.newDecoder().decode(ByteBuffer.wrap(key));
            return true;
        } catch (CharacterCodingException notText) {
            return false;
        }
    }

    private static Object eventHubsVersion() throws Exception {
        var properties = new Properties();
        properties.load(Oracle.class.getResourceAsStream("/azure-messaging-eventhubs.properties"));
        return properties.get("version");
    }

    /** The buffered producer's resolver is private to its package. It deals events that have no key. */
    private static Object placeWithEventHubs(byte[] key, int count) throws Exception {
        if (count > LONGEST_ARRAY || key != null && !isText(key)) {
            return "?";
        }
        Class<?> type = Class.forName("com.azure.messaging.eventhubs.PartitionResolver");
        if (eventHubsResolver == null) {
            var constructor = type.getDeclaredConstructor();
            constructor.setAccessible(true);
            eventHubsResolver = constructor.newInstance();
        }
        Object ids = IntStream.range(0, count).mapToObj(Integer::toString).toArray(String[]::new);
        Method assign = key == null
                ? type.getDeclaredMethod("assignRoundRobin", String[].class)
                : type.getDeclaredMethod("assignForPartitionKey", String.class, String[].class);
        assign.setAccessible(true);
        return key == null
                ? assign.invoke(eventHubsResolver, ids)
                : assign.invoke(eventHubsResolver, new String(key, UTF_8), ids);
    }

    /** Spring hashes the key as an object. It refuses null, and hashes a byte[] by its identity. */
    private static Object placeWithSpring(byte[] key, int count) {
        if (key != null && !isText(key)) {
            return "?";
        }
        String text = key == null ? null : new String(key, UTF_8);
        var properties = new ProducerProperties();
        properties.setPartitionCount(count);
        properties.setPartitionKeyExpression(new SpelExpressionParser().parseExpression("headers['key']"));
        var handler =
                new PartitionHandler(new StandardEvaluationContext(), properties, new DefaultListableBeanFactory());
        try {
            return handler.determinePartition(new GenericMessage<>("value", Collections.singletonMap("key", text)));
        } catch (IllegalArgumentException refusal) {
            if (!refusal.getMessage().equals("Partition key cannot be null")) {
                throw refusal;
            }
            return "?";
        }
    }
}
