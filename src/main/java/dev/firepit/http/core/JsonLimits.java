package dev.firepit.http.core;

import static dev.firepit.base.error.ErrorCode.TOO_LARGE;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import dev.firepit.base.error.FirepitException;

/** How deep and how wide a request's JSON may go. */
public final class JsonLimits {
    private static final int DEEPEST = 32;

    /** A body of empty objects would otherwise take twenty times its size in memory. */
    private static final int MOST_TOKENS = 200_000;

    private JsonLimits() {}

    public static JsonFactory boundedJson() {
        return JsonFactory.builder()
                .streamReadConstraints(StreamReadConstraints.builder()
                        .maxNestingDepth(DEEPEST)
                        .maxTokenCount(MOST_TOKENS)
                        .build())
                .build();
    }

    /** For the parser's {@code StreamConstraintsException}. */
    public static FirepitException exceeded() {
        return new FirepitException(
                TOO_LARGE,
                "the body is nested over %d deep, has over %d names and values, or has a huge name or number; send less"
                        .formatted(DEEPEST, MOST_TOKENS));
    }
}
