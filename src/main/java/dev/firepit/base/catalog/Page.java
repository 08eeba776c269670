package dev.firepit.base.catalog;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Part of a list. {@code next} is the cursor of the following part, if there is one. */
public record Page<T>(List<T> items, @Nullable String next) {
    public static final int MAX_ITEMS = 1000;

    /** The cursor after a page of a numbered log. Only a full page may have another after it. */
    public static <T> @Nullable String nextInLog(List<T> lines, int limit, ToLongFunction<T> numberOf) {
        return lines.size() < limit ? null : String.valueOf(numberOf.applyAsLong(lines.getLast()));
    }

    /** Fetches one page. {@code query} takes the id to start after, and the number of items to return. */
    public static <T> Page<T> fetch(
            Optional<String> cursor, int limit, BiFunction<String, Integer, List<T>> query, Function<T, String> idOf) {
        if (limit < 1 || limit > MAX_ITEMS) {
            throw FirepitException.invalid("limit", "must be from 1 to " + MAX_ITEMS);
        }
        if (cursor.isPresent() && !Ids.isWellFormed(cursor.get())) {
            throw FirepitException.invalid("cursor", "must be the 'next' of an earlier page");
        }
        List<T> found = query.apply(cursor.orElse(""), limit + 1);
        return found.size() <= limit
                ? new Page<>(found, null)
                : new Page<>(found.subList(0, limit), idOf.apply(found.get(limit - 1)));
    }
}
