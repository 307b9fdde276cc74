// A service with a bounded cache, and much garbage: Service SEED LEAK_BYTES_PER_S.
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

public class Service {
    static final Map<Integer, byte[]> cache = new HashMap<>();
    static final List<byte[]> leaked = new ArrayList<>();

    public static void main(String[] arguments) throws InterruptedException {
        Random random = new Random(Long.parseLong(arguments[0]));
        int leakBytes = Integer.parseInt(arguments[1]) / 10;
        for (long tick = 0; ; tick++) {
            for (int i = 0; i < 40; i++) {
                byte[] body = new byte[1000 + random.nextInt(20000)];
                cache.put(random.nextInt(4000), body.clone());
            }
            if (leakBytes > 0) leaked.add(new byte[leakBytes]);
            if (tick % 10 == 0) System.out.println("served");
            Thread.sleep(100);
        }
    }
}
