package dev.firepit.http.api.webhook;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.sandbox.WebhookTable;
import dev.firepit.egress.webhook.WebhookService;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.api.webhook.DeliveryDocument.AttemptDocument;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.PATCH;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** The routes that manage webhooks, and show and retry their deliveries. */
@Path("/api/v1/webhooks")
@Tag(name = "Webhooks")
@RunOnVirtualThread
@RegisterForReflection
public final class WebhookResource {
    private static final String EVENTS = "The kinds of event to send. Empty: all.";

    private final WebhookService webhooks;
    private final CurrentCaller caller;

    WebhookResource(WebhookService webhooks, CurrentCaller caller) {
        this.webhooks = webhooks;
        this.caller = caller;
    }

    @RegisterForReflection
    public record NewWebhook(
            @Schema(required = true) @Nullable String url,
            @Nullable String name,
            @Schema(description = EVENTS) @Nullable List<String> events,

            @Schema(description = "Default: true.") @Nullable
            Boolean enabled)
            implements RequestDocument {}

    @Schema(description = "Fields that are absent stay as they are.")
    @RegisterForReflection
    public record WebhookPatch(
            @Nullable String url,
            @Nullable String name,
            @Schema(description = EVENTS) @Nullable List<String> events,

            @Schema(description = "Disabling it makes its pending deliveries fail.") @Nullable
            Boolean enabled)
            implements RequestDocument {}

    @RegisterForReflection
    public record WebhookList(@Schema(required = true) List<WebhookDocument> items) {}

    @RegisterForReflection
    public record DeliveryPage(
            @Schema(required = true) List<DeliveryDocument> items,

            @Schema(description = "The cursor of the next page, if there may be one.") @Nullable
            String next) {}

    @RegisterForReflection
    public record RetriedDeliveries(@Schema(required = true) int retried) {}

    @POST
    @ResponseStatus(201)
    @APIResponse(responseCode = "201", description = "Created")
    @Operation(operationId = "createWebhook", summary = "Send events to a URL from now on, and get its secret once")
    public WebhookDocument create(NewWebhook body) {
        var made = webhooks.create(
                caller.tenant(), new WebhookService.Fields(body.name, body.url, body.events, body.enabled));
        return document(made.webhook(), made.secret());
    }

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listWebhooks", summary = "List webhooks, without their secrets")
    public WebhookList list() {
        return new WebhookList(webhooks.list(caller.tenant()).stream()
                .map(webhook -> document(webhook, null))
                .toList());
    }

    @GET
    @Path("{id}")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getWebhook", summary = "Get a webhook, without its secret")
    public WebhookDocument get(@PathParam("id") String id) {
        return document(webhooks.get(caller.tenant(), id), null);
    }

    @PATCH
    @Path("{id}")
    @Operation(operationId = "updateWebhook", summary = "Change, disable or enable a webhook")
    public WebhookDocument update(@PathParam("id") String id, WebhookPatch body) {
        var fields = new WebhookService.Fields(body.name, body.url, body.events, body.enabled);
        return document(webhooks.update(caller.tenant(), id, fields), null);
    }

    @DELETE
    @Path("{id}")
    @Operation(operationId = "deleteWebhook", summary = "Delete a webhook and its deliveries")
    public void delete(@PathParam("id") String id) {
        webhooks.delete(caller.tenant(), id);
    }

    @POST
    @Path("{id}/rotate")
    @Operation(operationId = "rotateWebhook", summary = "Make a new secret; the old one signs too for a day")
    public WebhookDocument rotate(@PathParam("id") String id, @RequestBody(required = false) NoOptions body) {
        var rotated = webhooks.rotate(caller.tenant(), id);
        return document(rotated.webhook(), rotated.secret());
    }

    @POST
    @Path("{id}/test")
    @Operation(operationId = "testWebhook", summary = "Send a test event once, and say how that went")
    public AttemptDocument test(@PathParam("id") String id, @RequestBody(required = false) NoOptions body) {
        return AttemptDocument.of(webhooks.test(caller.tenant(), id));
    }

    @POST
    @Path("{id}/retry")
    @Operation(operationId = "retryDeliveries", summary = "Send every failed delivery again")
    public RetriedDeliveries retry(@PathParam("id") String id, @RequestBody(required = false) NoOptions body) {
        return new RetriedDeliveries(webhooks.retryFailed(caller.tenant(), id));
    }

    @GET
    @Path("{id}/deliveries")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listDeliveries", summary = "List a webhook's deliveries, newest first")
    public DeliveryPage deliveries(
            @PathParam("id") String id,
            @QueryParam("state") @Parameter(description = "pending, delivered or failed.") @Nullable String state,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @Parameter(description = "Only the events before the one with this number.") @Nullable
                    Long cursor) {
        long before = requireNonNullElse(cursor, Long.MAX_VALUE);
        List<DeliveryDocument> items =
                webhooks.deliveries(caller.tenant(), id, Optional.ofNullable(state), before, limit).stream()
                        .map(DeliveryDocument::of)
                        .toList();
        return new DeliveryPage(
                items, Page.nextInLog(items, limit, item -> item.event().number()));
    }

    private WebhookDocument document(WebhookTable.Row webhook, @Nullable String secret) {
        WebhookTable.Health health = webhooks.health(webhook);
        return new WebhookDocument(
                webhook.id(),
                webhook.name(),
                WebhookService.urlFor(caller.caller(), webhook),
                webhook.format(),
                webhook.kinds(),
                webhook.enabled(),
                webhook.createdAt(),
                health.pending(),
                health.failed(),
                health.dropped(),
                health.lastAttemptAt(),
                health.lastFailure(),
                secret);
    }
}
