package dev.firepit.http.core;

import dev.firepit.tenant.quotas.RateLimiter.Allowance;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** A body whose reader keeps it in memory, and which therefore counts against its tenant as it arrives. */
public final class CountedBody extends InputStream {
    /** The number of open requests bounds these, and small calls must get through whatever else is open. */
    private static final int FREE_BYTES = 16 * 1024;

    private final InputStream body;
    private final @Nullable Allowance allowance;
    private long read;
    private long counted;
    private boolean over;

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
        if (allowance != null && !over && read > FREE_BYTES) {
            allowance.buffer(bytes);
            counted += bytes;
        }
    }

    /** For a stream of messages: what has been read so far is no longer kept. */
    public synchronized void forget() {
        if (allowance != null) {
            allowance.unbuffer(counted);
        }
        counted = 0;
        read = 0;
    }

    synchronized void end() {
        over = true;
        forget();
    }
}
