import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.utils.Utils;

/** Prints the least time a key, in ns, that Java's client takes over a file of "KEY PARTITION" lines. */
public class JavaMurmur2 {
    private static final int ROUNDS = 60;

    public static void main(String[] args) throws Exception {
        List<String> lines = Files.readAllLines(Path.of(args[0]));
        int partitions = Integer.parseInt(args[1]);
        byte[][] keys = new byte[lines.size()][];
        int[] expected = new int[keys.length];
        for (int i = 0; i < keys.length; i++) {
            String[] fields = lines.get(i).split(" ");
            keys[i] = fields[0].getBytes(StandardCharsets.UTF_8);
            expected[i] = Integer.parseInt(fields[1]);
        }
        // Compacts the heap, so that the keys lie together as they do for the other side.
        lines = null;
        System.gc();

        int[] placed = new int[keys.length];
        long best = Long.MAX_VALUE;
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            place(keys, partitions, placed);
            best = Math.min(best, System.nanoTime() - start);
        }
        if (!Arrays.equals(placed, expected)) {
            throw new IllegalStateException("kpart and Java disagree");
        }
        System.out.println((double) best / keys.length);
    }

    private static void place(byte[][] keys, int partitions, int[] placed) {
        for (int i = 0; i < keys.length; i++) {
            placed[i] = Utils.toPositive(Utils.murmur2(keys[i])) % partitions;
        }
    }
}
