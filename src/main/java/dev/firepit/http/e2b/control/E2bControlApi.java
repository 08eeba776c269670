package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.ErrorResponse;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.RestApi;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.core.TargetHost;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.tenant.Scope;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Singleton;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** How E2B's control plane recognizes and authenticates a request, finds its host and reports a failure. */
@Singleton
public final class E2bControlApi implements RestApi {
    private static final Pattern PATHS = Pattern.compile(
            "(/v\\d)?/(sandboxes|snapshots|secrets|templates|volumes|volumecontent|teams|events|unstable)(/.*)?");

    /** Only the supported calls, since finding a sandbox's host can wait for a move or resume the sandbox. */
    private static final Pattern ON_SANDBOX = Pattern.compile("(?:GET|POST|PUT|DELETE) (?:/v2)?/sandboxes/([^/]+)"
            + "(?:/(?:timeout|network|connect|resume|refreshes|pause|fork|snapshots|metrics|logs))?");

    private static final Pattern ON_BUILDER = Pattern.compile("POST /v3/templates|GET /templates/[^/]+/files/[^/]+");
    private static final Pattern ON_BUILD =
            Pattern.compile("(?:GET|POST) (?:/v2)?/templates/[^/]+/builds/([^/]+)(?:/status)?");
    private static final Pattern VOLUME_DELETION = Pattern.compile("DELETE /volumes/([^/]+)");
    private static final Pattern TEMPLATE_DELETION = Pattern.compile("DELETE /templates/(?!tags$)([^/]+)");

    /** An empty segment, a dot segment or a matrix parameter. Quarkus would drop it, and serve another path. */
    private static final Pattern NOT_NORMALIZED = Pattern.compile("(?i)/(\\.|%2e){0,2}(/|$)|;");

    private final SandboxDomain domain;
    private final Authenticator authenticator;

    E2bControlApi(SandboxDomain domain, Authenticator authenticator) {
        this.domain = domain;
        this.authenticator = authenticator;
    }

    /** Whether the request is for the control plane. Some clients send their agent's routing headers with it too. */
    public boolean claims(HttpServerRequest request) {
        return PATHS.matcher(String.valueOf(request.path())).matches()
                && domain.target(request).stream()
                        .allMatch(target -> !target.byHost() && target.port() == SandboxDomain.AGENT_PORT);
    }

    @Override
    public Optional<String> apiKey(HttpServerRequest request) {
        return Optional.of(key(request));
    }

    private static String key(HttpServerRequest request) {
        String bearer =
                requireNonNullElse(request.getHeader("Authorization"), "").replaceFirst("(?i)^bearer +", "");
        return requireNonNullElse(request.getHeader("X-API-Key"), bearer).strip();
    }

    @Override
    public TargetHost targetHost(RoutingContext context, TenantId tenant) {
        // Quarkus routes by the normalized path, in which an escaped letter is the letter.
        return targetHost(context.request().method().name() + " " + context.normalizedPath(), tenant);
    }

    /** Takes a method and a path. {@code E2bControlApiTest} holds the patterns against every route of the resources. */
    static TargetHost targetHost(String call, TenantId tenant) {
        if (ON_BUILDER.matcher(call).matches()) {
            return new TargetHost.Builder(tenant);
        }
        if (call.equals("POST /volumes")) {
            return new TargetHost.NewVolumeHome(tenant);
        }
        return idIn(ON_SANDBOX, call)
                .<TargetHost>map(TargetHost.SandboxOwner::new)
                .or(() -> idIn(ON_BUILD, call).map(id -> new TargetHost.BuildOwner(tenant, BuildIds.fromWire(id))))
                .or(() -> idIn(VOLUME_DELETION, call).map(id -> new TargetHost.VolumeHomeById(tenant, id)))
                .or(() -> idIn(TEMPLATE_DELETION, call)
                        .map(name -> new TargetHost.TemplateBuildOwner(tenant, E2bSandboxResource.untagged(name))))
                .orElse(TargetHost.ANY_HOST);
    }

    private static Optional<String> idIn(Pattern pattern, String call) {
        return Optional.of(pattern.matcher(call))
                .filter(Matcher::matches)
                .map(found -> E2bJson.decode("path", found.group(1)));
    }

    @Override
    public void admit(HttpExchange exchange) {
        HttpServerRequest request = exchange.request();
        authenticator.admit(exchange, key(request), "`firepit e2b env` prints the right one");
        // Quarkus would answer HEAD and OPTIONS by itself.
        String method = request.method().name();
        if (method.equals("HEAD")
                || method.equals("OPTIONS")
                || NOT_NORMALIZED.matcher(request.path()).find()) {
            throw new FirepitException(ErrorCode.ROUTE_NOT_FOUND, "there is no such route");
        }
        var _ = E2bJson.decode("path", request.path());
        // Every body is JSON, whatever these say, so Quarkus must not refuse a request because of them.
        request.headers().remove("Accept").remove("Content-Type");
    }

    @Override
    public void permit(HttpExchange exchange, Method route) {
        exchange.call().enter();
        E2bOperation operation = requireNonNull(route.getAnnotation(E2bOperation.class));
        String method = exchange.request().method().name();
        authenticator.permit(
                exchange,
                method + " " + operation.value(),
                method.equals("GET") && !operation.writes() ? Scope.READ : Scope.USE);
    }

    @Override
    public ErrorResponse refuse(HttpExchange exchange, FirepitException failure) {
        if (failure.code() == ErrorCode.ROUTE_NOT_FOUND || failure.code() == ErrorCode.METHOD_NOT_ALLOWED) {
            HttpServerRequest request = exchange.request();
            // Clients would take a 404 to mean that the thing they named is gone.
            return error(501, "Firepit doesn't support this call (%s %s)".formatted(request.method(), request.path()));
        }
        exchange.recordRefusal(failure);
        return error(failure.code().status(), failure.getMessage());
    }

    private static ErrorResponse error(int status, String message) {
        return new ErrorResponse(
                status, Map.of("Content-Type", E2bJson.JSON), StoredJson.bytes(E2bJson.error(status, message)));
    }
}
