package dev.firepit.app.bench;

import dev.firepit.app.client.ExecEvent;
import dev.firepit.app.client.ExecEventReader;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.NetNamespace;
import dev.firepit.vm.network.Nic;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.ServerSocketChannel;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** The baseline for moving bytes: {@code cat} on a TCP connection to the benchmark's only running sandbox. */
final class PlainCopy implements AutoCloseable {
    static final int MIB = 64;
    static final long BYTES = (long) MIB << 20;
    static final int BUFFER = 256 * 1024;
    private static final int TIMEOUT_MILLIS = 600_000;
    private static final int BASELINE_PORT = 7483;
    static final String SOURCE = "/dev/shm/source";
    static final String COPY = "/dev/shm/copy";

    interface Transfer {
        /** Returns the bytes that it moved. */
        long run() throws IOException;
    }

    private interface PlainTransfer {
        long over(Socket socket) throws IOException;
    }

    final byte[] block = new byte[BUFFER];

    private final BenchSandbox sandbox;
    private final ServerSocketChannel listener;

    /** Makes the file {@link #SOURCE} in the sandbox. */
    PlainCopy(BenchServer server, BenchSandbox sandbox) throws IOException {
        this.sandbox = sandbox;
        ThreadLocalRandom.current().nextBytes(block);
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

    void measureOut(Samples rates) {
        measurePlainTcp(rates, "exec cat \"$1\" >\"$2\"", SOURCE, socket -> drain(socket.getInputStream()));
    }

    void measureIn(Samples rates) {
        measurePlainTcp(rates, "exec cat <\"$2\" >\"$1\"", COPY, this::send);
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

    ExecEventReader start(List<String> argv) {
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

    static long drain(InputStream source) throws IOException {
        try (source) {
            var buffer = new byte[BUFFER];
            long bytes = 0;
            for (int count = source.read(buffer); count >= 0; count = source.read(buffer)) {
                bytes += count;
            }
            return bytes;
        }
    }

    static void measure(Samples rates, Transfer transfer) {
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
        listener.close();
    }
}
