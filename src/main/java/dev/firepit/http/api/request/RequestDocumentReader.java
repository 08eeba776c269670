package dev.firepit.http.api.request;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.TOO_LARGE;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.HttpExchange;
import io.quarkus.vertx.http.runtime.CurrentVertxRequest;
import jakarta.ws.rs.Consumes;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.MultivaluedMap;
import jakarta.ws.rs.ext.MessageBodyReader;
import jakarta.ws.rs.ext.Provider;
import java.io.IOException;
import java.io.InputStream;
import java.lang.annotation.Annotation;
import java.lang.reflect.Type;
import java.util.Set;

/** Reads JSON bodies, bounded and strictly, in place of Quarkus's lenient reader. */
@Provider
@Consumes({MediaType.APPLICATION_JSON, MediaType.WILDCARD})
public final class RequestDocumentReader implements MessageBodyReader<RequestDocument> {
    private static final int MAX_MIB = 8;
    private static final int MAX_BYTES = MAX_MIB << 20;

    /** What curl, fetch and others call a body when they aren't told. */
    private static final Set<String> DEFAULT_SUBTYPES = Set.of("x-www-form-urlencoded", "plain", "octet-stream", "*");

    private final CurrentVertxRequest request;

    RequestDocumentReader(CurrentVertxRequest request) {
        this.request = request;
    }

    @Override
    public boolean isReadable(Class<?> type, Type generic, Annotation[] annotations, MediaType mediaType) {
        return RequestDocument.class.isAssignableFrom(type);
    }

    @Override
    public RequestDocument readFrom(
            Class<RequestDocument> type,
            Type generic,
            Annotation[] annotations,
            MediaType mediaType,
            MultivaluedMap<String, String> headers,
            InputStream body) {
        String subtype = mediaType == null ? "*" : mediaType.getSubtype();
        if (!subtype.equals("json") && !subtype.endsWith("+json") && !DEFAULT_SUBTYPES.contains(subtype)) {
            throw ProblemMapper.unsupportedMediaType();
        }
        try {
            byte[] json = HttpExchange.of(request.getCurrent()).body().readWhole(body, MAX_BYTES);
            if (json.length > MAX_BYTES) {
                throw new FirepitException(
                        TOO_LARGE,
                        "a JSON body may have %d MiB at most; send large input to the files or stdin route"
                                .formatted(MAX_MIB));
            }
            return ApiJson.read(json, type);
        } catch (IOException e) {
            throw new FirepitException(INVALID_REQUEST, "the body stopped before its end; send it again", e);
        }
    }
}
