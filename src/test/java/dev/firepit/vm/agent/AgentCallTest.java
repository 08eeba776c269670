package dev.firepit.vm.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Checks the memory limit on a list that an agent returns. */
class AgentCallTest {
    private static final byte DONE = 0;
    private static final byte PROCESS = 6;
    private static final int TEXTS = 200_000;

    @Test
    void listIsBoundedByWhatItDecodesToAndNotByItsFrames() throws IOException {
        assertThat(collect(2)).hasSize(2);
        assertThatThrownBy(() -> collect(10)).hasMessageContaining("MiB of memory");
    }

    private static List<List<String>> collect(int frames) throws IOException {
        try (var agent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Thread.startVirtualThread(() -> sendEmptyTexts(agent, frames));
            var connections =
                    new AgentConnectionPool(SocketChannel::open, (InetSocketAddress) agent.getLocalSocketAddress());
            try (AgentCall call = connections.begin(new RequestFrame(AgentOperation.PROCESSES), Deadline.standard())) {
                return call.collect(Deadline.standard(), ReplyFrame::texts);
            } finally {
                connections.close();
            }
        }
    }

    private static void sendEmptyTexts(ServerSocket agent, int frames) {
        byte[] frame = ByteBuffer.allocate(1 + Integer.BYTES + TEXTS)
                .put(PROCESS)
                .putInt(TEXTS)
                .array();
        // The host may give up a first attempt to connect.
        while (!agent.isClosed()) {
            try (var host = agent.accept()) {
                var out = new DataOutputStream(host.getOutputStream());
                for (int i = 0; i < frames; i++) {
                    out.writeInt(frame.length);
                    out.write(frame);
                }
                out.writeInt(1);
                out.write(DONE);
                host.getInputStream().transferTo(OutputStream.nullOutputStream());
            } catch (IOException e) {
                // The host ends every connection with a reset.
            }
        }
    }
}
