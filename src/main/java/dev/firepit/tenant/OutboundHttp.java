package dev.firepit.tenant;

import dev.firepit.base.catalog.TenantId;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Sends the server's own HTTP requests to URLs that a tenant chose. Each passes the guards of a guest's request: the
 * operator's ceiling, the refusal of private addresses, and the upstream proxy. No redirect is followed. The gateway
 * implements this, and the layers below it use it.
 */
public interface OutboundHttp {
    /**
     * One request.
     *
     * @param timeout for the whole call, from the DNS lookup to the reply's last byte
     * @param maxReplyBytes how much of the reply's body to read
     */
    record Call(String method, URI url, Map<String, String> headers, String body, Duration timeout, int maxReplyBytes) {
        /** Leaves out the headers, the body and the query, which may hold secrets. */
        @Override
        public String toString() {
            return method + " " + url.getHost();
        }
    }

    /**
     * The reply to a call, whatever its status.
     *
     * @param headers by their names in lower case
     * @param body read as UTF-8
     * @param truncated whether the body went on beyond the call's limit
     */
    record CallReply(int status, Map<String, String> headers, String body, boolean truncated) {
        @Override
        public String toString() {
            return "HTTP " + status;
        }
    }

    /** A call that got no reply. Its message is safe to show to the tenant, and names no private address. */
    final class CallFailedException extends IOException {
        private static final long serialVersionUID = 1;

        private final boolean sent;

        public CallFailedException(String message, boolean sent) {
            super(message);
            this.sent = sent;
        }

        /** Whether the request may have reached the server. */
        public boolean wasSent() {
            return sent;
        }
    }

    /**
     * Parses a tenant's URL. It is refused as a bad {@code field} if it is malformed, or if the guards would refuse it
     * whatever its name resolves to.
     */
    URI checkUrl(TenantId tenant, String field, String url);

    /**
     * Starts a call on a connection of its own. The result fails only with a {@link CallFailedException}. It completes
     * on an event loop, so whatever follows it there must not block.
     */
    CompletableFuture<CallReply> send(TenantId tenant, Call call);
}
