package dev.firepit.web;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import org.jboss.logging.Logger;

public final class Failures {
    private static final Logger LOG = Logger.getLogger(Failures.class);

    private Failures() {}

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
