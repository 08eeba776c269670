package dev.firepit.http.api;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.host.HealthResource;
import dev.firepit.http.api.request.ProblemMapper;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.BearerToken;
import dev.firepit.http.core.ErrorResponse;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.RestApi;
import dev.firepit.http.core.TargetHost;
import dev.firepit.tenant.Scope;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Singleton;
import jakarta.ws.rs.NotFoundException;
import java.lang.reflect.Method;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.microprofile.openapi.annotations.Operation;

/** How the native API authenticates a request, finds its host and reports a failure. */
@Singleton
public final class NativeApi implements RestApi {
    private static final Pattern PATH =
            Pattern.compile("/api/v1/(sandboxes|approvals|builds|uploads|templates|volumes)(?:/([^/;]+))?([/;].*)?");
    private static final Pattern HOST_USAGE = Pattern.compile("/api/v1/hosts/([\\w.-]+)/usage");

    private final Authenticator authenticator;

    NativeApi(Authenticator authenticator) {
        this.authenticator = authenticator;
    }

    @Override
    public Optional<String> apiKey(HttpServerRequest request) {
        return BearerToken.of(request);
    }

    @Override
    public TargetHost targetHost(RoutingContext context, TenantId tenant) {
        Matcher usage = HOST_USAGE.matcher(context.normalizedPath());
        if (usage.matches()) {
            return new TargetHost.Named(usage.group(1));
        }
        Matcher path = PATH.matcher(context.normalizedPath());
        if (!path.matches()) {
            return TargetHost.ANY_HOST;
        }
        String kind = path.group(1);
        String id = path.group(2);
        String method = context.request().method().name();
        if (id == null && method.equals("POST") && kind.equals("volumes")) {
            return new TargetHost.NewVolumeHome(tenant);
        }
        if (id == null) {
            return method.equals("POST") && (kind.equals("builds") || kind.equals("uploads"))
                    ? new TargetHost.Builder(tenant)
                    : TargetHost.ANY_HOST;
        }
        return switch (kind) {
            case "approvals" -> method.equals("POST") ? new TargetHost.ApprovalOwner(tenant, id) : TargetHost.ANY_HOST;
            case "sandboxes" -> new TargetHost.NamedSandboxOwner(tenant, id);
            case "builds" -> new TargetHost.BuildOwner(tenant, id);
            case "volumes" ->
                method.equals("GET") && path.group(3) == null
                        ? TargetHost.ANY_HOST
                        : new TargetHost.VolumeHome(tenant, id);
            case "templates" ->
                method.equals("DELETE") && path.group(3) == null
                        ? new TargetHost.TemplateBuildOwner(tenant, id)
                        : TargetHost.ANY_HOST;
            default -> TargetHost.ANY_HOST;
        };
    }

    @Override
    public void admit(HttpExchange exchange) {
        // The raw path is compared, so that no path which merely normalizes to it goes without a key.
        if (!HealthResource.PATH.equals(exchange.request().path())) {
            authenticator.admit(exchange);
        }
    }

    @Override
    public void permit(HttpExchange exchange, Method route) {
        if (route.getDeclaringClass() == HealthResource.class) {
            return;
        }
        Operation operation = route.getAnnotation(Operation.class);
        if (operation == null) {
            // The path merely normalizes to one of E2B's routes.
            throw new NotFoundException();
        }
        exchange.call().enter();
        RequiresScope required = route.getAnnotation(RequiresScope.class);
        Scope scope = required == null ? Scope.USE : required.value();
        authenticator.permit(exchange, operation.operationId(), scope);
        if (required != null && required.operator()) {
            exchange.caller().requireOperator(scope);
        }
    }

    @Override
    public ErrorResponse refuse(HttpExchange exchange, FirepitException failure) {
        exchange.recordRefusal(failure);
        return ProblemMapper.problem(failure);
    }
}
