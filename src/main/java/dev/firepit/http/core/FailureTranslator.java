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
        if (ShutdownFlag.hasBegun()) {
            // A request that outlasts its connection finds the catalog and the event loops closed.
            LOG.debug("a request failed while the server stopped", thrown);
            return new FirepitException(ErrorCode.NOT_READY, "the server is stopping", thrown);
        }
        LOG.error("a request failed", thrown);
        return new FirepitException(
                ErrorCode.INTERNAL, "the server met a fault of its own; its log has the details", thrown);
    }
}
