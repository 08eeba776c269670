package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.sandbox.WebhookTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.webhook.E2bEvents;
import dev.firepit.egress.webhook.WebhookFormat;
import dev.firepit.egress.webhook.WebhookService;
import dev.firepit.http.core.CurrentCaller;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.PATCH;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.core.Response;
import java.time.Instant;
import java.util.List;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** E2B's webhooks. These routes see only the webhooks that they made, which get E2B's bodies and signatures. */
@Path("/events/webhooks")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bWebhookResource {
    private static final String ALL = "/events/webhooks";
    private static final String ONE = ALL + "/([^/]+)";

    private final WebhookService webhooks;
    private final CurrentCaller caller;

    E2bWebhookResource(WebhookService webhooks, CurrentCaller caller) {
        this.webhooks = webhooks;
        this.caller = caller;
    }

    @RegisterForReflection
    public record WebhookConfiguration(
            @Nullable String name,
            @Nullable String url,
            @Nullable List<String> events,
            @Nullable Boolean enabled,
            @Nullable String signatureSecret)
            implements E2bRequest {

        WebhookService.Fields fields() {
            if (events != null && events.isEmpty()) {
                throw FirepitException.invalid("events", "is empty; name the types to send, or leave it out");
            }
            return new WebhookService.Fields(
                    name, url, events == null ? null : E2bEvents.kindsOf("events", events), enabled);
        }
    }

    @RegisterForReflection
    public record WebhookDetail(
            String id,
            String teamId,
            String name,
            Instant createdAt,
            String url,
            boolean enabled,
            List<String> events) {}

    @POST
    @ResponseStatus(201)
    @E2bOperation(ALL)
    public WebhookDetail create(WebhookConfiguration body) {
        String secret = E2bRequest.required("signatureSecret", body.signatureSecret);
        return document(webhooks.createForE2b(caller.tenant(), body.fields(), secret));
    }

    @GET
    @E2bOperation(ALL)
    public List<WebhookDetail> list() {
        return webhooks.list(caller.tenant()).stream()
                .filter(webhook -> WebhookFormat.of(webhook) == WebhookFormat.E2B)
                .map(this::document)
                .toList();
    }

    @GET
    @Path("{id}")
    @E2bOperation(ONE)
    public WebhookDetail get(@PathParam("id") String id) {
        return document(find(id));
    }

    @PATCH
    @Path("{id}")
    @E2bOperation(ONE)
    public WebhookDetail update(@PathParam("id") String id, WebhookConfiguration body) {
        return document(webhooks.updateForE2b(caller.tenant(), find(id).id(), body.fields(), body.signatureSecret));
    }

    @DELETE
    @Path("{id}")
    @E2bOperation(ONE)
    public Response delete(@PathParam("id") String id) {
        webhooks.delete(caller.tenant(), find(id).id());
        return Response.ok().build();
    }

    private WebhookTable.Row find(String id) {
        WebhookTable.Row webhook = webhooks.get(caller.tenant(), id);
        if (WebhookFormat.of(webhook) != WebhookFormat.E2B) {
            throw WebhookService.notFound();
        }
        return webhook;
    }

    private WebhookDetail document(WebhookTable.Row webhook) {
        return new WebhookDetail(
                webhook.id(),
                E2bEvents.teamId(webhook.tenant()),
                requireNonNullElse(webhook.name(), ""),
                webhook.createdAt(),
                WebhookService.urlFor(caller.caller(), webhook),
                webhook.enabled(),
                E2bEvents.typesOf(webhook.kinds()));
    }
}
