package dev.firepit.app.client;

import static dev.firepit.base.error.ErrorCode.INTERNAL;
import static dev.firepit.base.error.ErrorCode.SERVER_UNREACHABLE;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.Problem;
import java.io.IOException;
import java.net.URI;
import java.util.Arrays;

/** Turns a server's problem documents and error events, and answers that aren't Firepit's, into exceptions. */
final class ResponseReader {
    private ResponseReader() {}

    static FirepitException refusal(URI server, int status, byte[] body) {
        try {
            JsonNode problem = ClientJson.parse(body);
            if (problem.hasNonNull("code") && problem.hasNonNull("detail")) {
                return failure(problem);
            }
        } catch (IOException e) {
            // Reported below, in the same way as JSON that is no problem document.
        }
        return notFirepit(server, "HTTP " + status);
    }

    /**
     * Takes a problem document, or an error event, which has the same fields for the error. A code from a newer server
     * reads as {@code INTERNAL}.
     */
    static FirepitException failure(JsonNode json) {
        Problem problem = ClientJson.bind(json, Problem.class);
        ErrorCode code = Arrays.stream(ErrorCode.values())
                .filter(known -> known.wireName().equals(problem.code()))
                .findFirst()
                .orElse(INTERNAL);
        String field = problem.field();
        String detail = problem.detail();
        return field != null && detail.startsWith(field + ": ")
                ? FirepitException.inField(code, field, detail.substring(field.length() + 2))
                : new FirepitException(code, detail);
    }

    /** The error for an answer from a proxy, or from another program on the port. */
    static FirepitException notFirepit(URI server, String answer) {
        return new FirepitException(
                SERVER_UNREACHABLE,
                "%s answered with %s, not as Firepit does; check FIREPIT_URL and any proxy in between"
                        .formatted(server, answer));
    }
}
