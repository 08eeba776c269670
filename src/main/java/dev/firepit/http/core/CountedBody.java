package dev.firepit.http.core;

import dev.firepit.tenant.quotas.RateLimiter.Allowance;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** A body whose reader keeps it in memory, and which therefore counts against its tenant as it arrives. */
public final class CountedBody extends InputStream {
    /**
     * The first bytes aren't counted, so that small calls always succeed. The limit on open requests bounds their
     * total.
     */
    private static final int FREE_BYTES = 16 * 1024;

    private final InputStream body;
    private final @Nullable Allowance allowance;
    private long read;
    private long counted;
    private boolean ended;

    CountedBody(InputStream body, @Nullable Allowance allowance) {
        this.body = body;
        this.allowance = allowance;
    }

    @Override
    public int read() throws IOException {
        var one = new byte[1];
        return readNBytes(one, 0, 1) == 1 ? one[0] & 0xff : -1;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
        int count = body.read(into, offset, length);
        count(Math.max(0, count));
        return count;
    }

    private synchronized void count(int bytes) {
        read += bytes;
        if (allowance != null && !ended && read > FREE_BYTES) {
            allowance.buffer(bytes);
            counted += bytes;
        }
    }

    /** Stops counting what has been read so far. A stream of messages calls this after each message. */
    public synchronized void release() {
        if (allowance != null) {
            allowance.unbuffer(counted);
        }
        counted = 0;
        read = 0;
    }

    synchronized void end() {
        ended = true;
        release();
    }
}
