package dev.firepit.vm.machine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.network.ConnectionTable;
import dev.firepit.vm.network.GuestConnection;
import dev.firepit.vm.network.HalfOpenProbes;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/**
 * Resets the outbound connections that a guest still holds after a restore or a restart of the server, so that no
 * program waits on one for ever. It asks the agent only to read files, which every version of it can do.
 */
public final class DeadConnectionResetter {
    private static final String ROOT = "0";
    private static final int MAX_CONNECTIONS = 16_384;

    /** Room for over 100,000 lines, since the tables also list closed connections and those on the loopback. */
    private static final int MAX_TABLE_BYTES = 16 << 20;

    private static final Duration TABLE_DEADLINE = Duration.ofSeconds(30);

    private DeadConnectionResetter() {}

    /**
     * Resets the dead connections of a running machine. A failure is only logged, because the guest is still usable.
     */
    public static void reset(Machine machine) {
        try {
            List<GuestConnection> connections = Stream.of(ConnectionTable.values())
                    .flatMap(table -> table.parse(read(machine, table)))
                    .distinct()
                    .limit(MAX_CONNECTIONS)
                    .toList();
            HalfOpenProbes.send(machine.slot(), connections);
        } catch (FirepitException e) {
            PeriodicJob.logFailure("resetting a guest's dead connections", e);
        }
    }

    /** Reads the table up to the size and time limits. The result is empty if the guest has no such table. */
    private static String read(Machine machine, ConnectionTable table) {
        Instant deadline = Instant.now().plus(TABLE_DEADLINE);
        var text = new StringBuilder();
        byte[] chunk = new byte[8192];
        try (InputStream content = machine.guest().files().read(ROOT, table.path())) {
            int length;
            while (text.length() < MAX_TABLE_BYTES
                    && Instant.now().isBefore(deadline)
                    && (length = content.read(chunk)) >= 0) {
                text.append(new String(chunk, 0, length, ISO_8859_1));
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("read the guest's " + table.path(), e);
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.FILE_NOT_FOUND) {
                throw e;
            }
        }
        return text.toString();
    }
}
