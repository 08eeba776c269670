package dev.firepit.sandbox.preview;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.vm.network.ConnectionTable;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.stream.Stream;

/** Lists the TCP ports of a sandbox that can be reached from outside. It asks the agent only to read files. */
@Singleton
public final class ListeningPorts {
    private static final String ROOT = "0";

    /** The kernel lists its listeners before its connections, so this is room for over a thousand. */
    private static final int MAX_TABLE_BYTES = 256 * 1024;

    private final SandboxService sandboxes;

    ListeningPorts(SandboxService sandboxes) {
        this.sandboxes = sandboxes;
    }

    /** Returns the ports in order. It fails for a sandbox that isn't running, and never wakes one. */
    public List<Integer> of(SandboxId id) {
        try (SandboxAccess access = sandboxes.open(id, false)) {
            return Stream.of(ConnectionTable.IPV4, ConnectionTable.IPV6)
                    .flatMap(table -> ConnectionTable.loopbackListeners(read(access, table)))
                    .distinct()
                    .sorted()
                    .toList();
        }
    }

    private static String read(SandboxAccess access, ConnectionTable table) {
        try (InputStream content = access.guest().files().read(ROOT, table.path())) {
            return new String(content.readNBytes(MAX_TABLE_BYTES), ISO_8859_1);
        } catch (IOException e) {
            throw FirepitException.couldNot("read the guest's " + table.path(), e);
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.FILE_NOT_FOUND) {
                throw e;
            }
            return "";
        }
    }
}
