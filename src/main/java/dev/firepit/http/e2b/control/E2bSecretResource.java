package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.Page;
import dev.firepit.egress.secret.Secret;
import dev.firepit.egress.secret.SecretService;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.RequestLimits;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** E2B's secrets, which are the same as the native ones but bound to no host. */
@Path("/secrets")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bSecretResource {
    private final SecretService secrets;
    private final CurrentCaller caller;

    E2bSecretResource(SecretService secrets, CurrentCaller caller) {
        this.caller = caller;
        this.secrets = secrets;
    }

    @RegisterForReflection
    public record NewE2bSecret(
            @Nullable String name,
            @Nullable String value,
            @Nullable Map<String, String> metadata) implements E2bRequest {}

    @RegisterForReflection
    public record SecretUpdate(
            @Nullable String value, @Nullable Map<String, String> metadata) implements E2bRequest {}

    @RegisterForReflection
    public record SecretInfo(
            String secretID,
            String name,
            long currentVersion,
            Instant createdAt,
            Instant updatedAt,
            Map<String, String> metadata) {}

    @POST
    @ResponseStatus(201)
    @E2bOperation("/secrets")
    public SecretInfo create(NewE2bSecret body) {
        String name = E2bRequest.required("name", body.name).toLowerCase(Locale.ROOT);
        String value = E2bRequest.required("value", body.value);
        return document(
                secrets.create(caller.tenant(), name, value, checked(requireNonNullElse(body.metadata, Map.of()))));
    }

    @GET
    @E2bOperation("/secrets")
    public List<SecretInfo> list() {
        HttpExchange exchange = caller.exchange();
        String after = E2bJson.query(exchange.request(), "nextToken").orElse("");
        int limit = Math.max(1, E2bJson.limit(exchange.request()));
        Page<Secret.Summary> page = secrets.list(caller.tenant(), after, Math.min(limit, Page.MAX_ITEMS));
        return E2bJson.page(
                exchange, page.items().stream().map(E2bSecretResource::document).toList(), page.next());
    }

    @GET
    @Path("{id}")
    @E2bOperation(E2bOperation.SECRET)
    public SecretInfo get(@PathParam("id") String idOrName) {
        return document(find(idOrName));
    }

    @POST
    @Path("{id}")
    @E2bOperation(E2bOperation.SECRET)
    public SecretInfo update(@PathParam("id") String idOrName, SecretUpdate body) {
        Secret.Summary old = find(idOrName);
        String value = E2bRequest.required("value", body.value);
        Map<String, String> labels = body.metadata == null ? null : checked(body.metadata);
        return document(secrets.rotate(caller.tenant(), old.name(), value, null, labels));
    }

    @DELETE
    @Path("{id}")
    @E2bOperation(E2bOperation.SECRET)
    public void delete(@PathParam("id") String idOrName) {
        secrets.delete(caller.tenant(), find(idOrName).name());
    }

    private Secret.Summary find(String idOrName) {
        String placeholder = idOrName.replaceFirst("^sec_", SecretService.PLACEHOLDER_PREFIX);
        return secrets.findByPlaceholder(caller.tenant(), placeholder)
                .filter(secret -> idOf(secret).equals(idOrName))
                .or(() -> secrets.describeIfPresent(caller.tenant(), idOrName))
                .orElseGet(() -> secrets.describe(caller.tenant(), idOrName.toLowerCase(Locale.ROOT)));
    }

    private static Map<String, String> checked(Map<String, String> labels) {
        RequestLimits.checkLabels(labels);
        return labels;
    }

    /** The placeholder's digits are random, and last as long as the secret. */
    private static String idOf(Secret.Summary secret) {
        return "sec_" + secret.placeholder().substring(secret.placeholder().lastIndexOf('-') + 1);
    }

    private static SecretInfo document(Secret.Summary secret) {
        return new SecretInfo(
                idOf(secret), secret.name(), secret.version(), secret.createdAt(), secret.updatedAt(), secret.labels());
    }
}
