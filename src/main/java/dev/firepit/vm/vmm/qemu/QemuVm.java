package dev.firepit.vm.vmm.qemu;

import static dev.firepit.vm.vmm.ControlSocket.QUICK_TIMEOUT;
import static dev.firepit.vm.vmm.ControlSocket.SLOW_TIMEOUT;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.vmm.ControlSocket;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.JailFile;
import dev.firepit.vm.vmm.MappedMemory;
import dev.firepit.vm.vmm.Vm;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** Controls a QEMU process over QMP, its protocol of JSON lines. */
final class QemuVm implements Vm {
    private static final int MAX_LINE_BYTES = 8 * 1024;

    private final Jail jail;
    private final VmSize size;
    private final ControlSocket socket;
    private final ByteBuffer received = ByteBuffer.allocate(MAX_LINE_BYTES);

    QemuVm(Jail jail, VmSize size) {
        this.jail = jail;
        this.size = size;
        this.socket = new ControlSocket(jail);
    }

    /** Uses the long timeout, because QEMU flushes the drives as it stops. */
    @Override
    public void pause() throws IOException {
        execute(SLOW_TIMEOUT, "stop", Map.of());
    }

    @Override
    public void resume() throws IOException {
        execute(QUICK_TIMEOUT, "cont", Map.of());
    }

    /** Saves every page written since the process started, so it needs no dirty log. */
    @Override
    public Optional<List<ByteRange>> save(boolean trustDirtyLog) throws IOException {
        // Despite its name this needs no Xen. It writes the devices alone, where a migration would add all the RAM.
        execute(
                QUICK_TIMEOUT,
                "xen-save-devices-state",
                Map.of("filename", JailFile.SAVED_STATE.fileName(), "live", false));
        return Optional.of(
                new MappedMemory(jail.pid()).copyWritten(size.memoryBytes(), jail.path(JailFile.SAVED_MEMORY)));
    }

    @Override
    public void resizeRootDrive(long bytes) throws IOException {
        // QEMU first waits for the drive's requests that are in flight.
        execute(SLOW_TIMEOUT, "block_resize", Map.of("device", "root", "size", bytes));
    }

    @Override
    public void resizeSpareDrive(long bytes) throws IOException {
        execute(QUICK_TIMEOUT, "block_resize", Map.of("device", "spare", "size", bytes));
    }

    @Override
    public void ping() throws IOException {
        execute(QUICK_TIMEOUT, "query-status", Map.of());
    }

    @Override
    public boolean probe() throws IOException {
        return socket.probe((channel, _) -> negotiate(channel, ByteBuffer.allocate(MAX_LINE_BYTES)));
    }

    @Override
    public OptionalLong unanswered() {
        return socket.unanswered();
    }

    private void execute(Duration deadline, String command, Map<String, Object> arguments) throws IOException {
        JsonNode reply = socket.exchange(deadline, (channel, fresh) -> {
            if (fresh) {
                negotiate(channel, received.clear());
            }
            return call(channel, received, command, arguments);
        });
        if (reply.has("error")) {
            throw new IOException("QEMU refused %s: %s".formatted(command, reply.at("/error/desc")));
        }
    }

    private static JsonNode negotiate(SocketChannel channel, ByteBuffer received) throws IOException {
        return call(channel, received, "qmp_capabilities", Map.of());
    }

    private static JsonNode call(
            SocketChannel channel, ByteBuffer received, String command, Map<String, Object> arguments)
            throws IOException {
        long id = System.nanoTime();
        ControlSocket.write(channel, StoredJson.bytes(Map.of("execute", command, "arguments", arguments, "id", id)));
        JsonNode line;
        do {
            // Other lines are the greeting, events, and replies that an earlier server didn't live to read.
            line = readLine(channel, received);
        } while (line.path("id").asLong() != id);
        return line;
    }

    private static JsonNode readLine(SocketChannel channel, ByteBuffer received) throws IOException {
        for (int length = 0; ; length++) {
            if (length == received.position()) {
                ControlSocket.read(channel, received);
            }
            if (received.get(length) == '\n') {
                var line = new byte[length + 1];
                received.flip().get(line).compact();
                return StoredJson.MAPPER.readTree(line);
            }
        }
    }

    @Override
    public void close() {
        socket.close();
    }
}
