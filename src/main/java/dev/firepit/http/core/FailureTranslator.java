package dev.firepit.http.core;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import org.jboss.logging.Logger;

/** Turns whatever a request threw into the error that its client gets. */
public final class FailureTranslator {
    private static final Logger LOG = Logger.getLogger(FailureTranslator.class);

    private FailureTranslator() {}

    /** Returns the error to send. The server's own faults are logged too, because the client can't fix them. */
    public static FirepitException translate(Throwable thrown) {
        if (thrown instanceof FirepitException known) {
            if (known.code().status() == 500) {
                LOG.warn(known.getMessage());
            }
            return known;
        }
        LOG.error("a request failed", thrown);
        return new FirepitException(
                ErrorCode.INTERNAL, "the server met a fault of its own; its log has the details", thrown);
    }
}
