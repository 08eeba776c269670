package dev.firepit.vm.vmm.firecracker;

import static dev.firepit.vm.vmm.ControlSocket.QUICK_TIMEOUT;
import static dev.firepit.vm.vmm.ControlSocket.SLOW_TIMEOUT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.vmm.ControlSocket;
import dev.firepit.vm.vmm.ControlSocket.Exchange;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.JailFile;
import dev.firepit.vm.vmm.Vm;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpStatusClass;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Controls a Firecracker process through its HTTP API. */
final class FirecrackerVm implements Vm {
    private static final int MAX_REPLY_BYTES = 8 * 1024;
    private static final String PING = "GET / HTTP/1.1\r\n\r\n";
    private static final String GET_VERSION = "GET /version HTTP/1.1\r\n\r\n";

    private final ControlSocket socket;
    private volatile @Nullable FirecrackerVersion version;

    FirecrackerVm(Jail jail) {
        socket = new ControlSocket(jail);
    }

    @Override
    public void pause() throws IOException {
        send("PATCH", "/vm", Map.of("state", "Paused"));
    }

    @Override
    public void resume() throws IOException {
        send("PATCH", "/vm", Map.of("state", "Resumed"));
    }

    @Override
    public Optional<List<ByteRange>> save(boolean trustDirtyLog) throws IOException {
        var files = new HashMap<String, Object>(Map.of(
                "snapshot_type", trustDirtyLog ? "Diff" : "Full",
                "snapshot_path", JailFile.SAVED_STATE.fileName(),
                "mem_file_path", JailFile.SAVED_MEMORY.fileName()));
        if (version().canSkipSnapshotSync()) {
            // The guest is paused meanwhile, and these files are only read into the snapshot, which is synced itself.
            files.put("sync_snapshot_files", false);
        }
        // Never retried: the first request would have emptied the dirty log, so a second snapshot would lack those
        // pages.
        check("PUT", "/snapshot/create", socket.exchangeOnce(SLOW_TIMEOUT, request("PUT", "/snapshot/create", files)));
        return Optional.empty();
    }

    /**
     * Firecracker opens the file again and reads its length. Its manual warns against this for a mounted drive, whose
     * content might change under the guest. Here the file is the same and only longer, and the synchronous I/O engine
     * has no request in flight while a call to the API is served.
     */
    @Override
    public void resizeRootDrive(long bytes) throws IOException {
        send("PATCH", "/drives/root", Map.of("drive_id", "root", "path_on_host", JailFile.ROOT_DRIVE.fileName()));
    }

    @Override
    public void resizeSpareDrive(long bytes) throws IOException {
        send("PATCH", "/drives/spare", Map.of("drive_id", "spare", "path_on_host", JailFile.SPARE_DRIVE.fileName()));
    }

    @Override
    public void ping() throws IOException {
        check("GET", "/", socket.exchange(QUICK_TIMEOUT, request(PING)));
    }

    @Override
    public boolean probe() throws IOException {
        return socket.probe(
                (channel, fresh) -> request(PING).run(channel, fresh).release());
    }

    @Override
    public OptionalLong unanswered() {
        return socket.unanswered();
    }

    /** Asks the process itself, the first time. */
    FirecrackerVersion version() throws IOException {
        FirecrackerVersion known = version;
        if (known == null) {
            String reply = check("GET", "/version", socket.exchange(QUICK_TIMEOUT, request(GET_VERSION)));
            known = FirecrackerVersion.parse(StoredJson.MAPPER
                    .readTree(reply)
                    .path("firecracker_version")
                    .asText());
            version = known;
        }
        return known;
    }

    void put(String path, Map<String, ?> body) throws IOException {
        send("PUT", path, body);
    }

    private void send(String method, String path, Map<String, ?> body) throws IOException {
        check(method, path, socket.exchange(QUICK_TIMEOUT, request(method, path, body)));
    }

    private static Exchange<FullHttpResponse> request(String method, String path, Map<String, ?> body) {
        byte[] json = StoredJson.bytes(body);
        return request("%s %s HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
                .formatted(method, path, json.length, new String(json, UTF_8)));
    }

    private static Exchange<FullHttpResponse> request(String text) {
        return (channel, _) -> {
            ControlSocket.write(channel, text.getBytes(UTF_8));
            return readReply(channel);
        };
    }

    /** Returns the body of a successful reply. */
    private static String check(String method, String path, FullHttpResponse reply) throws IOException {
        try {
            if (reply.status().codeClass() != HttpStatusClass.SUCCESS) {
                throw new IOException("Firecracker refused %s %s: %s"
                        .formatted(method, path, reply.content().toString(UTF_8)));
            }
            return reply.content().toString(UTF_8);
        } finally {
            reply.release();
        }
    }

    private static FullHttpResponse readReply(SocketChannel channel) throws IOException {
        var decoder = new EmbeddedChannel(new HttpResponseDecoder(), new HttpObjectAggregator(MAX_REPLY_BYTES));
        var received = ByteBuffer.allocate(MAX_REPLY_BYTES);
        try {
            while (decoder.inboundMessages().isEmpty()) {
                int start = received.position();
                ControlSocket.read(channel, received);
                decoder.writeInbound(Unpooled.wrappedBuffer(received.array(), start, received.position() - start));
            }
            return decoder.readInbound();
        } catch (DecoderException e) {
            throw new IOException("Firecracker's reply is malformed", e);
        } finally {
            decoder.finishAndReleaseAll();
        }
    }

    @Override
    public void close() {
        socket.close();
    }
}
