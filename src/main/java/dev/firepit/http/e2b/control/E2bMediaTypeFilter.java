package dev.firepit.http.e2b.control;

import dev.firepit.http.e2b.E2bJson;
import jakarta.ws.rs.container.ContainerResponseContext;
import jakarta.ws.rs.core.HttpHeaders;
import org.jboss.resteasy.reactive.server.ServerResponseFilter;

/** Labels the control plane's replies as E2B does, without the charset that Quarkus would add. */
public final class E2bMediaTypeFilter {
    @ServerResponseFilter
    @E2bOperation
    public void label(ContainerResponseContext response) {
        // An error has its type already.
        if (response.hasEntity() && response.getStatus() < 400) {
            response.getHeaders().putSingle(HttpHeaders.CONTENT_TYPE, E2bJson.JSON);
        }
    }
}
