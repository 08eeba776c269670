package dev.firepit.http.core;

import static dev.firepit.base.error.ErrorCode.FORBIDDEN;
import static dev.firepit.base.error.ErrorCode.UNAUTHORIZED;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.AuditTable;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.error.FirepitException;
import dev.firepit.tenant.ApiKey;
import dev.firepit.tenant.Caller;
import dev.firepit.tenant.Scope;
import dev.firepit.tenant.Tenant;
import dev.firepit.tenant.TenantService;
import dev.firepit.tenant.audit.AuditLog;
import dev.firepit.tenant.keys.ApiKeyService;
import dev.firepit.tenant.quotas.RateLimiter;
import dev.firepit.tenant.quotas.RateLimiter.Kind;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the tenant of a request, counts the request against that tenant's limits, and writes it to the audit log. Every
 * protocol uses it.
 */
@Singleton
public final class Authenticator {
    /** Names the tenant that an operator acts for. */
    public static final String TENANT_HEADER = "Firepit-Tenant";

    /** A browser can't set that header on a WebSocket, so it offers this subprotocol. */
    private static final Pattern TENANT_PROTOCOL = Pattern.compile("(?:^|[ ,])tenant\\.([^ ,]+)");

    private static final int MAX_LOGGED_PATH_LENGTH = 512;
    private static final Duration KEY_CHECK_PERIOD = Duration.ofSeconds(1);

    private final ApiKeyService keys;
    private final TenantService tenants;
    private final RateLimiter rateLimiter;
    private final AuditLog audit;

    /** The requests under way that came with a key. */
    private final Map<HttpExchange, ApiKey> openRequests = new ConcurrentHashMap<>();

    private final Trigger keyChecks = new Trigger();

    Authenticator(ApiKeyService keys, TenantService tenants, RateLimiter rateLimiter, AuditLog audit) {
        this.keys = keys;
        this.tenants = tenants;
        this.rateLimiter = rateLimiter;
        this.audit = audit;
    }

    /** Admits a request by its {@link BearerToken} key. */
    public void admit(HttpExchange exchange) {
        String key = BearerToken.of(exchange.request())
                .orElseThrow(() -> new FirepitException(
                        UNAUTHORIZED, "the request has no API key; send the header 'Authorization: Bearer KEY'"));
        admit(
                exchange,
                key,
                "use one from `firepit key create`, the server's FIREPIT_API_KEY, or the file api-key in its data folder");
    }

    /**
     * Admits a request by the given key, and never blocks. {@code remedy} tells someone with a wrong key where the
     * right one is.
     */
    public void admit(HttpExchange exchange, String value, String remedy) {
        Supplier<FirepitException> wrong =
                () -> new FirepitException(UNAUTHORIZED, "the API key is missing or wrong; " + remedy);
        ApiKey key = keys.find(value).orElseThrow(wrong);
        Tenant own = tenants.find(key.tenant()).orElseThrow(wrong);
        key.invalidReason().ifPresent(lapse -> {
            throw new FirepitException(UNAUTHORIZED, "the API key %s; ask for a new one".formatted(lapse));
        });
        countAgainstLimits(
                exchange, own.id(), exchange.request().method().name().equals("DELETE") ? Kind.DELETE : Kind.CALL);
        var caller = new Caller(key, own, false);
        String named = namedTenant(exchange.request());
        if (named != null) {
            if (!named.equals(own.name()) && !key.isOperatorAdmin()) {
                audit(exchange, own, key);
                throw FirepitException.inField(
                        FORBIDDEN, TENANT_HEADER, "only an operator's admin key can act for another tenant");
            }
            caller = new Caller(key, tenants.named(named), true);
        }
        exchange.setCaller(caller);
        exchange.call().setTenant(caller.tenant().name());
        exchange.call().setKey(key.id(), key.name());
        openRequests.put(exchange, key);
        keyChecks.fireWithin(KEY_CHECK_PERIOD);
        exchange.whenReleased(() -> openRequests.remove(exchange));
    }

    /**
     * The tenant that {@link #admit} would let the request act for, with nothing counted or audited. It never blocks.
     */
    public Optional<TenantId> tenantOf(HttpServerRequest request, String value) {
        String named = namedTenant(request);
        return keys.find(value)
                .filter(key -> key.invalidReason().isEmpty())
                .flatMap(key -> named == null || !key.isOperatorAdmin()
                        ? Optional.of(key.tenant())
                        : tenants.all().stream()
                                .filter(tenant -> tenant.name().equals(named))
                                .map(Tenant::id)
                                .findFirst());
    }

    private static @Nullable String namedTenant(HttpServerRequest request) {
        String named = request.getHeader(TENANT_HEADER);
        String offered = request.getHeader("Sec-WebSocket-Protocol");
        if (named != null || offered == null) {
            return named;
        }
        Matcher protocol = TENANT_PROTOCOL.matcher(offered);
        return protocol.find() ? protocol.group(1) : null;
    }

    /**
     * Checks the scope of a request that {@link #admit} has accepted. Every call that needs more than {@link
     * Scope#READ} is audited, even if it is refused.
     */
    public void permit(HttpExchange exchange, String operation, Scope needed) {
        Caller caller = exchange.caller();
        exchange.call().setOperation(operation);
        if (needed != Scope.READ) {
            audit(exchange, caller.tenant(), caller.key());
        }
        caller.require(needed);
    }

    /**
     * Admits a request whose token or signature has been verified as belonging to this tenant. Returns whether the
     * tenant still exists.
     */
    public boolean admitToken(HttpExchange exchange, TenantId tenant, String operation) {
        exchange.call().setOperation(operation);
        Optional<Tenant> found = tenants.find(tenant);
        found.ifPresent(owner -> {
            exchange.call().setTenant(owner.name());
            countAgainstLimits(exchange, tenant, Kind.CALL);
            audit(exchange, owner, null);
        });
        return found.isPresent();
    }

    /** Admits a request to a port of one of the tenant's sandboxes. */
    public void admitPortRequest(HttpExchange exchange, TenantId tenant) {
        exchange.call().setOperation("port");
        countAgainstLimits(exchange, tenant, Kind.VISIT);
    }

    public boolean isKey(String value) {
        return keys.find(value).isPresent();
    }

    /** Is due when {@link #disconnectLapsedKeys} must be called, which is only while requests are open. */
    public Trigger keyCheckTrigger() {
        return keyChecks;
    }

    /** Ends the streams and sockets of keys that have been revoked or have expired. */
    public void disconnectLapsedKeys() {
        openRequests.forEach((exchange, key) -> {
            if (!keys.isStillValid(key)) {
                exchange.disconnect();
            }
        });
        if (!openRequests.isEmpty()) {
            keyChecks.fireWithin(KEY_CHECK_PERIOD);
        }
    }

    private void countAgainstLimits(HttpExchange exchange, TenantId tenant, Kind kind) {
        exchange.holdAllowance(rateLimiter.take(tenant, kind));
    }

    private void audit(HttpExchange exchange, Tenant tenant, @Nullable ApiKey key) {
        HttpServerRequest request = exchange.request();
        Instant time = Instant.now();
        RequestOrigin origin = RequestOrigin.of(request);
        exchange.whenAnswered(status -> {
            // A call gets one row, however many hosts it passes through.
            if (exchange.forwarding().wasForwarded() || origin.part()) {
                return;
            }
            audit.append(new AuditTable.Row(
                    exchange.call().id(),
                    tenant.id(),
                    tenant.name(),
                    time,
                    key == null ? null : key.id(),
                    key == null ? null : key.name(),
                    exchange.call().sandbox().orElse(null),
                    origin.address(),
                    request.method().name(),
                    loggablePath(request),
                    status == 0 ? null : status,
                    exchange.call().createdIds()));
        });
    }

    /** The request's path in a form for logs: short, printable, and without the query or a token. */
    public static String loggablePath(HttpServerRequest request) {
        String path = String.valueOf(request.path());
        return path.substring(0, Math.min(path.length(), MAX_LOGGED_PATH_LENGTH))
                .replaceAll("_[0-9a-f]{40,}", "_…")
                .replaceAll("[^!-~…]", "?");
    }
}
