package dev.firepit.vm.agent;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import org.junit.jupiter.api.Test;

/** Checks that a reset of a connection to a guest's port is reported as an error. */
class GuestPortTest {
    private static final byte OPENED = 2;
    private static final int ROUNDS = 300;

    /** The reader and the writer race for the kernel's one report of the reset, so it takes many rounds. */
    @Test
    void aResetDuringAWriteNeverReadsAsAnOrderlyEnd() throws IOException, InterruptedException {
        try (var agent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            Thread.ofPlatform().daemon().start(() -> openAndReset(agent));
            var connections =
                    new AgentConnectionPool(SocketChannel::open, (InetSocketAddress) agent.getLocalSocketAddress());
            int orderlyEnds = 0;
            for (int round = 0; round < ROUNDS; round++) {
                try (var port = new GuestPort(
                        connections.begin(new RequestFrame(AgentOperation.CONNECT), Deadline.standard()))) {
                    Thread writer = Thread.ofPlatform().daemon().start(() -> writeUntilReset(port));
                    orderlyEnds += readsAnOrderlyEnd(port) ? 1 : 0;
                    writer.join();
                }
            }
            connections.close();
            assertThat(orderlyEnds).isZero();
        }
    }

    private static boolean readsAnOrderlyEnd(GuestPort port) {
        try {
            return port.read(new byte[1]) < 0;
        } catch (IOException reset) {
            return false;
        }
    }

    private static void writeUntilReset(GuestPort port) {
        byte[] bytes = new byte[1024];
        try {
            for (int i = 0; i < 100_000; i++) {
                port.write(bytes, bytes.length);
            }
        } catch (IOException reset) {
            // The test is about what the reader sees.
        }
    }

    private static void openAndReset(ServerSocket agent) {
        while (!agent.isClosed()) {
            try (Socket host = agent.accept()) {
                host.setSoLinger(true, 0);
                var out = new DataOutputStream(host.getOutputStream());
                out.writeInt(1);
                out.write(OPENED);
                host.getInputStream().skipNBytes(16 * 1024);
            } catch (IOException e) {
                // The host may give up a first attempt to connect.
            }
        }
    }
}
