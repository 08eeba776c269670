package dev.firepit.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.function.Executable;

/**
 * A second shared server, small enough to fill, for tests that kill or damage things. Each test deletes its own
 * sandboxes.
 */
public record SpareServer(LabServer server) implements AutoCloseable {
    /** How many VMs of the default size its memory budget holds. */
    public static final int MAX_VMS = 6;

    /** The server refuses new work when its store has less free space than this. */
    public static final int FLOOR_MIB = 256;
    /** How long a VMM may fail to answer before the server treats it as stalled. */
    public static final Duration STALL_TIMEOUT = Deadlines.seconds(3);

    private static final String STORE_MIB = "3072";
    private static final int VM_MIB = 512;
    private static final int RESERVE_MIB = 512;

    static SpareServer start() {
        double overcommit = (MAX_VMS + 0.5) * VM_MIB / (hostMemoryMib() - RESERVE_MIB);
        return new SpareServer(LabServer.start(Map.of(
                "FIREPIT_POOL_MAX",
                "1",
                "FIREPIT_VMM_STALL_SECONDS",
                String.valueOf(STALL_TIMEOUT.toSeconds()),
                "FIREPIT_STORE_STEP_MIB",
                STORE_MIB,
                "FIREPIT_STORE_MAX_MIB",
                STORE_MIB,
                "FIREPIT_STORE_FLOOR_MIB",
                String.valueOf(FLOOR_MIB),
                "FIREPIT_MEMORY_RESERVE_MIB",
                String.valueOf(RESERVE_MIB),
                "FIREPIT_MEMORY_OVERCOMMIT",
                String.valueOf(overcommit))));
    }

    /** Runs a step with the server restarted under these variables too, and stops it afterwards. */
    public void withSettings(Map<String, String> settings, Executable step) throws Throwable {
        Map<String, String> before = server.env();
        try {
            settings.forEach(server::set);
            server.restart();
            step.execute();
        } finally {
            settings.keySet().forEach(name -> server.set(name, before.getOrDefault(name, "")));
            server.stop();
        }
    }

    public static long hostMemoryMib() {
        try {
            String total = Files.readAllLines(Path.of("/proc/meminfo")).getFirst();
            return Long.parseLong(total.replaceAll("\\D", "")) / 1024;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        server.close();
    }
}
