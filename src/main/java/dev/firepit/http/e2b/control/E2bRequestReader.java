package dev.firepit.http.e2b.control;

import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.e2b.E2bFields;
import jakarta.ws.rs.Consumes;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.MultivaluedMap;
import jakarta.ws.rs.ext.MessageBodyReader;
import jakarta.ws.rs.ext.Provider;
import java.io.InputStream;
import java.lang.annotation.Annotation;
import java.lang.reflect.Type;

/** Reads the bodies of E2B's control plane with {@link E2bFields}, whose refusals name the field. */
@Provider
@Consumes({MediaType.APPLICATION_JSON, MediaType.WILDCARD})
public final class E2bRequestReader implements MessageBodyReader<E2bRequest> {
    private final CurrentCaller caller;

    E2bRequestReader(CurrentCaller caller) {
        this.caller = caller;
    }

    @Override
    public boolean isReadable(Class<?> type, Type generic, Annotation[] annotations, MediaType mediaType) {
        return E2bRequest.class.isAssignableFrom(type);
    }

    @Override
    public E2bRequest readFrom(
            Class<E2bRequest> type,
            Type generic,
            Annotation[] annotations,
            MediaType mediaType,
            MultivaluedMap<String, String> headers,
            InputStream body) {
        E2bFields fields = E2bFields.of(caller.exchange(), body);
        E2bRequest request = fields.as(type);
        if (!request.ignoresUnknownFields()) {
            fields.refuseUnreadFields();
        }
        return request;
    }
}
