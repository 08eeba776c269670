package dev.firepit.vm.agent;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** One TCP connection to the agent. One thread uses it at a time; any thread may abort it. */
final class AgentConnection {
    // Together with the agent's own limits, this keeps fewer bytes in flight than a command's ring buffer holds, so a
    // reader that was disconnected can resume without a gap.
    private static final int RECEIVE_BUFFER = 128 * 1024;

    private final SocketChannel channel;
    private final InputStream in = new BufferedInputStream(new TimedInput());
    private Deadline readDeadline = Deadline.NONE;
    private volatile boolean aborted;

    AgentConnection(SocketChannel channel) {
        this.channel = channel;
    }

    void connect(InetSocketAddress agent, int timeoutMillis) throws IOException {
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        channel.setOption(StandardSocketOptions.SO_RCVBUF, RECEIVE_BUFFER);
        // Every close is a reset, also when the server is killed, so neither side keeps timers or half-dead sockets.
        channel.setOption(StandardSocketOptions.SO_LINGER, 0);
        channel.socket().connect(agent, timeoutMillis);
    }

    void send(ByteBuffer frame, Deadline deadline) throws IOException {
        // Nearly every frame fits the socket's buffer.
        channel.configureBlocking(false);
        channel.write(frame);
        channel.configureBlocking(true);
        if (frame.hasRemaining()) {
            sendBlocking(frame, deadline);
        }
    }

    /** Unlike {@link #send}, it may be called while another thread waits for a reply. */
    void sendBlocking(ByteBuffer frame, Deadline deadline) throws IOException {
        // Sockets have no timeout for writes, and a guest can stop reading.
        Thread watchdog = Thread.startVirtualThread(() -> abortAt(deadline));
        try {
            while (frame.hasRemaining()) {
                channel.write(frame);
            }
        } finally {
            watchdog.interrupt();
        }
    }

    private void abortAt(Deadline deadline) {
        try {
            while (!deadline.hasPassed()) {
                Thread.sleep(deadline.millisLeft(Integer.MAX_VALUE));
            }
            abort();
        } catch (InterruptedException written) {
            Thread.currentThread().interrupt();
        }
    }

    /** Whether a reply began to arrive in time. If not, the connection stays usable. */
    boolean awaitReply(Deadline deadline) throws IOException {
        readDeadline = deadline;
        try {
            in.mark(1);
            if (in.read() < 0) {
                throw new EOFException("closed by the guest");
            }
            in.reset();
            return true;
        } catch (SocketTimeoutException e) {
            return false;
        }
    }

    ReplyFrame receive(Deadline deadline) throws IOException {
        readDeadline = deadline;
        return ReplyFrame.read(in);
    }

    /** Returns the raw bytes that follow the last frame. Reading them has no deadline. */
    InputStream rawInput() {
        readDeadline = Deadline.NONE;
        return in;
    }

    Socket socket() {
        return channel.socket();
    }

    boolean isAborted() {
        return aborted;
    }

    void abort() {
        aborted = true;
        try {
            channel.close();
        } catch (IOException ignored) {
            // The descriptor is released all the same.
        }
    }

    /** Applies one deadline to a whole frame, however slowly its bytes arrive. */
    private final class TimedInput extends InputStream {
        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            if (readDeadline.hasPassed()) {
                throw new SocketTimeoutException();
            }
            boolean endless = readDeadline.equals(Deadline.NONE);
            channel.socket().setSoTimeout(endless ? 0 : readDeadline.millisLeft(Integer.MAX_VALUE));
            return channel.socket().getInputStream().read(into, offset, length);
        }
    }
}
