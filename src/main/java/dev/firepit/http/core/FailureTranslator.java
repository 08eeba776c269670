package dev.firepit.http.core;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import org.jboss.logging.Logger;

public final class FailureTranslator {
    private static final Logger LOG = Logger.getLogger(FailureTranslator.class);

    private FailureTranslator() {}

    /** What to tell the client. Faults on the server's side are logged too, since the client can't mend them. */
    public static FirepitException explain(Throwable thrown) {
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
