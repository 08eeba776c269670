package dev.firepit.app.bench;

import dev.firepit.app.client.ExecEvent;
import dev.firepit.app.client.ExecEventReader;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.NetNamespace;
import dev.firepit.http.api.file.FileDocument;
import dev.firepit.vm.network.Nic;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.channels.ServerSocketChannel;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** A file out, a file in and a command's output, beside {@code cat} on a TCP connection to the same guest. */
final class StreamBench implements Bench.Suite, AutoCloseable {
    private static final int MIB = 64;
    private static final long BYTES = (long) MIB << 20;
    private static final int BUFFER = 256 * 1024;
    private static final int TIMEOUT_MILLIS = 600_000;
    private static final int BASELINE_PORT = 7483;
    private static final String SOURCE = "/dev/shm/source";
    private static final String COPY = "/dev/shm/copy";

    private interface Transfer {
        /** Returns the bytes that it moved. */
        long run() throws IOException;
    }

    private interface PlainTransfer {
        long over(Socket socket) throws IOException;
    }

    private final BenchSandbox sandbox;
    private final ServerSocketChannel listener;
    private final byte[] block = new byte[BUFFER];
    private final Samples plainOut;
    private final Samples download;
    private final Samples output;
    private final Samples plainIn;
    private final Samples upload;

    StreamBench(BenchServer server, BenchReport report) throws IOException {
        plainOut = report.add("plainDownloadMibPerSecond", "TCP copy from a guest, MiB/s");
        download = report.add(
                "fileDownloadMibPerSecond",
                "  a file through the API, MiB/s",
                BenchTarget.atLeast(plainOut, "plain", 0.85));
        output = report.add(
                "outputMibPerSecond", "  a command's output, MiB/s", BenchTarget.atLeast(plainOut, "plain", 0.85));
        plainIn = report.add("plainUploadMibPerSecond", "TCP copy to a guest, MiB/s");
        upload = report.add(
                "fileUploadMibPerSecond",
                "  a file through the API, MiB/s",
                BenchTarget.atLeast(plainIn, "plain", 0.85));
        ThreadLocalRandom.current().nextBytes(block);
        server.setPoolSize(0);
        sandbox = server.create();
        sandbox.run(List.of("dd", "if=/dev/urandom", "of=" + SOURCE, "bs=1M", "count=" + MIB, "status=none"));
        listener = listenWithoutGateway(
                server.services().machines().running().getFirst().slot().namespace());
        listener.socket().setSoTimeout(TIMEOUT_MILLIS);
    }

    /**
     * Opens one port in the firewall of the benchmark's own sandbox and listens there, so that the baseline's bytes
     * pass through no gateway. The rule ends with the sandbox, because a network namespace is never reused.
     */
    private static ServerSocketChannel listenWithoutGateway(NetNamespace namespace) throws IOException {
        String host = Nic.USER.hostAddress();
        String rule =
                "insert rule inet firepit from_user ip daddr %s tcp dport %d accept".formatted(host, BASELINE_PORT);
        namespace.runWithInput(rule, "nft", "-f", "-");
        return namespace.listenTransparently(new InetSocketAddress(InetAddress.ofLiteral(host), BASELINE_PORT), 1);
    }

    @Override
    public void round() {
        measurePlainTcp(plainOut, "exec cat \"$1\" >\"$2\"", SOURCE, socket -> drain(socket.getInputStream()));
        measure(download, () -> drain(sandbox.api().download(sandbox.route("files?path=" + SOURCE))));
        measureOutput();
        measurePlainTcp(plainIn, "exec cat <\"$2\" >\"$1\"", COPY, this::send);
        sandbox.run(List.of("rm", COPY));
        var content = BodyPublishers.fromPublisher(
                BodyPublishers.ofByteArrays(Collections.nCopies((int) (BYTES / BUFFER), block)), BYTES);
        measure(
                upload,
                () -> sandbox.api()
                        .upload("PUT", sandbox.route("files?path=" + COPY), content, FileDocument.class)
                        .document()
                        .size());
        sandbox.run(List.of("rm", COPY));
    }

    /** Times the transfer from when the guest connects, so the shell's start isn't counted. */
    private void measurePlainTcp(Samples rates, String script, String file, PlainTransfer transfer) {
        ServerSocket server = listener.socket();
        String peer = "/dev/tcp/%s/%d".formatted(server.getInetAddress().getHostAddress(), server.getLocalPort());
        try (var events = start(List.of("bash", "-c", script, "bash", file, peer));
                Socket socket = server.accept()) {
            socket.setSoTimeout(TIMEOUT_MILLIS);
            measure(rates, () -> transfer.over(socket));
            if (!(events.next() instanceof ExecEvent.Exit exit && exit.exitCode() == 0)) {
                throw new IOException("the guest's cat failed");
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("copy over TCP", e);
        }
    }

    private void measureOutput() {
        try (var events = start(List.of("cat", SOURCE))) {
            measure(output, () -> {
                long bytes = 0;
                while (events.next() instanceof ExecEvent.Output piece) {
                    bytes += piece.data().remaining();
                }
                return bytes;
            });
        }
    }

    private ExecEventReader start(List<String> argv) {
        ExecEventReader events = sandbox.api().postForEvents(sandbox.route("exec"), SimpleRequests.command(argv));
        var _ = events.next();
        return events;
    }

    /** The guest closes its end once it has written everything. */
    private long send(Socket socket) throws IOException {
        for (long sent = 0; sent < BYTES; sent += BUFFER) {
            socket.getOutputStream().write(block);
        }
        socket.shutdownOutput();
        return BYTES + drain(socket.getInputStream());
    }

    private static long drain(InputStream source) throws IOException {
        try (source) {
            var buffer = new byte[BUFFER];
            long bytes = 0;
            for (int count = source.read(buffer); count >= 0; count = source.read(buffer)) {
                bytes += count;
            }
            return bytes;
        }
    }

    private static void measure(Samples rates, Transfer transfer) {
        try {
            long began = System.nanoTime();
            long bytes = transfer.run();
            rates.add(MIB * 1e9 / (System.nanoTime() - began));
            if (bytes != BYTES) {
                throw new IOException("%d bytes arrived in place of %d".formatted(bytes, BYTES));
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("measure a stream", e);
        }
    }

    @Override
    public void close() throws IOException {
        try (listener) {
            sandbox.close();
        }
    }
}
