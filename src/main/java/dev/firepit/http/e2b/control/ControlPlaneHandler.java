package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.ProtocolHandler;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.core.TargetHost;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.tenant.Scope;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** E2B's control plane: checks the API key, and finds the route. */
@Singleton
public final class ControlPlaneHandler implements ProtocolHandler {
    private static final Pattern PATHS = Pattern.compile(
            "(/v\\d)?/(sandboxes|snapshots|secrets|templates|volumes|volumecontent|teams|unstable)(/.*)?");
    private static final String REMEDY = "`firepit e2b env` prints the right one";
    private static final String TEMPLATE = "/templates/([^/]+)";
    private static final String SANDBOX = "/sandboxes/([^/]+)";

    /** Its text is what the path's one variable part holds, if it has one. */
    private record Route(
            String method, Pattern path, Scope scope, Place place, BiConsumer<HttpExchange, String> handler) {}

    /** Which host of a fleet serves a route. A create is placed by its handler, which has the body. */
    private enum Place {
        ANY,
        OWNER,
        BUILDER,
        BUILD,
        BUILDS_OF_TEMPLATE
    }

    private final SandboxDomain domain;
    private final Authenticator authenticator;
    private final BuildUploadRoutes uploads;
    private final List<Route> routes = new ArrayList<>();

    ControlPlaneHandler(
            SandboxDomain domain,
            Authenticator authenticator,
            SandboxRoutes sandboxes,
            LifecycleRoutes states,
            MetricsAndLogRoutes observations,
            SecretRoutes secrets,
            TemplateRoutes templates,
            BuildRoutes builds,
            BuildUploadRoutes uploads) {
        this.uploads = uploads;
        this.domain = domain;
        this.authenticator = authenticator;
        add("POST", "(?:/v2)?/sandboxes", (exchange, _) -> sandboxes.create(exchange));
        add("GET", "/v2/sandboxes", (exchange, _) -> sandboxes.list(exchange, "running,paused"));
        add("GET", "/sandboxes", (exchange, _) -> sandboxes.list(exchange, "running"));
        add("GET", "/sandboxes/metrics", (exchange, _) -> observations.latestMetrics(exchange));
        onSandbox("GET", SANDBOX, sandboxes::get);
        onSandbox("DELETE", SANDBOX, sandboxes::kill);
        onSandbox("POST", SANDBOX + "/timeout", sandboxes::setTimeout);
        onSandbox("PUT", SANDBOX + "/network", sandboxes::setNetwork);
        onSandbox("POST", "(?:/v2)?" + SANDBOX + "/connect", states::connect);
        onSandbox("POST", SANDBOX + "/resume", states::resume);
        onSandbox("POST", SANDBOX + "/refreshes", states::refresh);
        onSandbox("POST", SANDBOX + "/pause", states::pause);
        onSandbox("POST", SANDBOX + "/fork", states::fork);
        onSandbox("POST", SANDBOX + "/snapshots", states::snapshot);
        onSandbox("GET", SANDBOX + "/metrics", observations::metrics);
        onSandbox("GET", SANDBOX + "/logs", observations::logs);
        onSandbox("GET", "/v2" + SANDBOX + "/logs", observations::logEntries);
        add("GET", "/snapshots", (exchange, _) -> states.listSnapshots(exchange));
        add("POST", "/v3/templates", Place.BUILDER, (exchange, _) -> builds.reserve(exchange));
        // It hands out a URL to write to.
        routes.add(new Route(
                "GET", Pattern.compile("/templates/[^/]+/files/([^/]+)"), Scope.USE, Place.BUILDER, uploads::offer));
        add("POST", "/v2/templates/[^/]+/builds/([^/]+)", Place.BUILD, builds::start);
        add("GET", "/templates/[^/]+/builds/([^/]+)/status", Place.BUILD, builds::status);
        add("GET", "(?:/v2)?/templates", (exchange, _) -> templates.list(exchange));
        add("GET", "/v2" + TEMPLATE, templates::get);
        add("GET", "/templates/aliases/([^/]+)", templates::alias);
        add("GET", TEMPLATE + "/builds", templates::listBuilds);
        add("GET", TEMPLATE + "/tags", templates::listTags);
        add("POST", "/templates/tags", (exchange, _) -> templates.tag(exchange));
        add("DELETE", "/templates/tags", (exchange, _) -> templates.untag(exchange));
        add("DELETE", TEMPLATE, Place.BUILDS_OF_TEMPLATE, templates::delete);
        add("POST", "/secrets", (exchange, _) -> secrets.create(exchange));
        add("GET", "/secrets", (exchange, _) -> secrets.list(exchange));
        add("GET", "/secrets/([^/]+)", secrets::get);
        add("POST", "/secrets/([^/]+)", secrets::update);
        add("DELETE", "/secrets/([^/]+)", secrets::delete);
    }

    private void add(String method, String path, BiConsumer<HttpExchange, String> handler) {
        add(method, path, Place.ANY, handler);
    }

    private void add(String method, String path, Place place, BiConsumer<HttpExchange, String> handler) {
        routes.add(new Route(
                method, Pattern.compile(path), method.equals("GET") ? Scope.READ : Scope.USE, place, handler));
    }

    private void onSandbox(String method, String path, BiConsumer<HttpExchange, SandboxId> handler) {
        add(
                method,
                path,
                Place.OWNER,
                (exchange, id) -> handler.accept(exchange, new SandboxId(exchange.tenant(), id)));
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return isControlCall(request, domain);
    }

    /** Some clients send their agent's routing headers here too. */
    public static boolean isControlCall(HttpServerRequest request, SandboxDomain domain) {
        return PATHS.matcher(String.valueOf(request.path())).matches()
                && domain.target(request).stream()
                        .allMatch(target -> !target.byHost() && target.port() == SandboxDomain.AGENT_PORT);
    }

    @Override
    public Dispatch dispatch(HttpExchange exchange) {
        HttpServerRequest request = exchange.request();
        if (BuildUploadRoutes.claims(request)) {
            return uploads.dispatch(exchange);
        }
        String bearer =
                requireNonNullElse(request.getHeader("Authorization"), "").replaceFirst("(?i)^bearer +", "");
        String key = requireNonNullElse(request.getHeader("X-API-Key"), bearer).strip();
        for (Route route : routes) {
            Matcher path = route.path.matcher(request.path());
            if (route.method.equals(request.method().name()) && path.matches()) {
                String part = path.groupCount() == 0 ? "" : path.group(1);
                // A wrong key is refused by the host that receives it.
                TargetHost destination = authenticator
                        .foresee(request, key)
                        .map(tenant -> destination(route.place, tenant, part))
                        .orElse(TargetHost.ANY_HOST);
                return new Dispatch(destination, () -> {
                    authenticator.admit(exchange, key, REMEDY);
                    authenticator.permit(exchange, route.method + " " + route.path.pattern(), route.scope);
                    route.handler.accept(exchange, E2bJson.decode("path", part));
                });
            }
        }
        return new Dispatch(TargetHost.ANY_HOST, () -> {
            authenticator.admit(exchange, key, REMEDY);
            // Not a 404, which clients take for a thing that is gone.
            E2bJson.sendError(
                    exchange,
                    501,
                    "Firepit doesn't support %s (%s %s)"
                            .formatted(feature(request.path()), request.method(), request.path()));
        });
    }

    private static TargetHost destination(Place place, TenantId tenant, String part) {
        return switch (place) {
            case ANY -> TargetHost.ANY_HOST;
            case OWNER -> new TargetHost.SandboxOwner(E2bJson.decode("path", part));
            case BUILDER -> new TargetHost.Builder(tenant);
            case BUILD -> new TargetHost.BuildOwner(tenant, BuildIds.fromWire(part));
            case BUILDS_OF_TEMPLATE -> new TargetHost.TemplateBuilder(tenant, SandboxRoutes.untagged(part));
        };
    }

    @Override
    public void refuse(HttpExchange exchange, FirepitException failure) {
        E2bJson.sendError(exchange, failure.code().status(), failure);
    }

    private static String feature(String path) {
        return path.contains("/volume") ? "volumes" : "this call";
    }
}
