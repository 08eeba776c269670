package dev.firepit.http.core;

import static dev.firepit.base.error.ErrorCode.TOO_LARGE;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import dev.firepit.base.error.FirepitException;

/** Limits the nesting depth and the number of tokens of a request's JSON. */
public final class JsonLimits {
    private static final int MAX_DEPTH = 32;

    /** A body of empty objects would otherwise take twenty times its size in memory. */
    private static final int MAX_TOKENS = 200_000;

    private JsonLimits() {}

    public static JsonFactory boundedJson() {
        return JsonFactory.builder()
                .streamReadConstraints(StreamReadConstraints.builder()
                        .maxNestingDepth(MAX_DEPTH)
                        .maxTokenCount(MAX_TOKENS)
                        .build())
                .build();
    }

    /** For the parser's {@code StreamConstraintsException}. */
    public static FirepitException exceeded() {
        return new FirepitException(
                TOO_LARGE,
                "the body is nested over %d deep, has over %d names and values, or has a huge name or number; send less"
                        .formatted(MAX_DEPTH, MAX_TOKENS));
    }
}
