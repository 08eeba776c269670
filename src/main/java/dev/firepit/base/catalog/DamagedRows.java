package dev.firepit.base.catalog;

import java.util.Optional;
import java.util.function.Supplier;
import org.jboss.logging.Logger;

/**
 * Keeps one damaged row from failing a read of many rows. The readers passed to it must only parse, and never run a
 * query.
 */
public final class DamagedRows {
    private static final Logger LOG = Logger.getLogger(DamagedRows.class);

    private DamagedRows() {}

    /** Empty, with a line in the log, if the row can't be read. */
    public static <T> Optional<T> readOrLog(String what, Supplier<T> reader) {
        try {
            return Optional.of(reader.get());
        } catch (RuntimeException e) {
            LOG.warnf("the record of %s is damaged: %s", what, e.getMessage());
            return Optional.empty();
        }
    }

    /** Returns the fallback if the value can't be read. Use it for a column that is only displayed. */
    public static <T> T readOrElse(Supplier<T> reader, T fallback) {
        try {
            return reader.get();
        } catch (RuntimeException e) {
            return fallback;
        }
    }
}
