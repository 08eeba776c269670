package dev.firepit.vm.agent;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** A TCP stream to a server in the guest. One thread may read while another writes, and any may close it. */
public final class GuestPort implements AutoCloseable {
    private static final long WRITE_WAIT_MILLIS = 1000;

    private final AgentCall call;
    // It is fair, so that a reader waits only for the write in progress.
    private final ReentrantLock writeLock = new ReentrantLock(true);
    private Socket socket;
    private InputStream input;
    private volatile @Nullable IOException writeFailure;

    GuestPort(AgentCall call) {
        this.call = call;
        call.parse(reply -> reply.expect(ReplyFrame.Kind.OPENED));
        socket = call.connection().socket();
        input = call.connection().rawInput();
    }

    /** Call before any byte has passed. The certificate isn't checked: there is no network in between. */
    public void startTls() throws IOException {
        try {
            var context = SSLContext.getInstance("TLS");
            context.init(new KeyManager[0], new TrustManager[] {new TrustAllManager()}, null);
            socket.setSoTimeout(0);
            socket = context.getSocketFactory().createSocket(socket, "localhost", 0, true);
            input = socket.getInputStream();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has TLS", e);
        }
    }

    /** Waits for bytes, however long. Returns -1 at their end. */
    public int read(byte[] into) throws IOException {
        int count = input.read(into);
        // The kernel reports a reset only once. If a write met it, reads see what looks like an orderly end.
        if (count < 0) {
            awaitWrite();
            if (writeFailure != null) {
                throw new IOException("the connection was reset", writeFailure);
            }
        }
        return count;
    }

    /**
     * Waits briefly for a write in progress. A write that hit a reset returns at once, so one that stays blocked only
     * means that the server is not reading.
     */
    private void awaitWrite() throws InterruptedIOException {
        try {
            if (writeLock.tryLock(WRITE_WAIT_MILLIS, TimeUnit.MILLISECONDS)) {
                writeLock.unlock();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while waiting for a write to end");
        }
    }

    public void write(byte[] bytes, int length) throws IOException {
        writeLock.lock();
        try {
            socket.getOutputStream().write(bytes, 0, length);
        } catch (IOException e) {
            writeFailure = e;
            throw e;
        } finally {
            writeLock.unlock();
        }
    }

    /** Half-closes the connection. From then on, closing it loses nothing that was written. */
    public void finishOutput() throws IOException {
        call.connection().socket().setOption(StandardSocketOptions.SO_LINGER, -1);
        socket.shutdownOutput();
    }

    @Override
    public void close() {
        call.close();
    }

    private static final class TrustAllManager implements X509TrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type) throws CertificateException {
            throw new CertificateException("this end is only ever the client");
        }

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type) {
            // The peer can only be the guest, because the connection leads nowhere else.
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
