package dev.firepit.http.e2b.control;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.catalog.sandbox.EventSearch;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.webhook.E2bEvents;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.core.http.HttpServerRequest;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** E2B's lists of lifecycle events. */
@Path("/events/sandboxes")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bEventResource {
    private static final long DEFAULT_LIMIT = 10;
    private static final long MAX_LIMIT = 100;

    private final EventSearch events;
    private final SandboxService sandboxes;
    private final CurrentCaller caller;

    E2bEventResource(EventSearch events, SandboxService sandboxes, CurrentCaller caller) {
        this.events = events;
        this.sandboxes = sandboxes;
        this.caller = caller;
    }

    @GET
    @E2bOperation("/events/sandboxes")
    public JsonNode list() {
        return page(Optional.empty());
    }

    @GET
    @Path("{id}")
    @E2bOperation("/events/sandboxes/([^/]+)")
    public JsonNode listOfSandbox(@PathParam("id") String id) {
        var anyEvent = new EventSearch.Filter(E2bEvents.kindsOf("types", List.of()), Optional.of(id), true);
        if (events.find(caller.tenant(), anyEvent, 0, 1).isEmpty()) {
            // This refuses an id that has neither events nor a sandbox.
            var _ = sandboxes.get(new SandboxId(caller.tenant(), id));
        }
        return page(Optional.of(id));
    }

    private JsonNode page(Optional<String> sandbox) {
        HttpServerRequest request = caller.exchange().request();
        long offset = E2bJson.number(request, "offset").orElse(0L);
        long limit = E2bJson.number(request, "limit").orElse(DEFAULT_LIMIT);
        String ascending = E2bJson.query(request, "orderAsc").orElse("false");
        if (offset < 0) {
            throw FirepitException.invalid("offset", "can't be negative");
        } else if (limit < 1 || limit > MAX_LIMIT) {
            throw FirepitException.invalid("limit", "must be from 1 to " + MAX_LIMIT);
        } else if (!ascending.matches("(?i)true|false")) {
            throw FirepitException.invalid("orderAsc", "must be true or false");
        }
        List<String> types = E2bJson.queries(request, "types").stream()
                .flatMap(value -> Stream.of(value.split(",", -1)))
                .toList();
        var filter =
                new EventSearch.Filter(E2bEvents.kindsOf("types", types), sandbox, !Boolean.parseBoolean(ascending));
        return E2bJson.array(events.find(caller.tenant(), filter, offset, (int) limit).stream()
                .map(event -> E2bEvents.document(caller.tenant(), event)));
    }
}
