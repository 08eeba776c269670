package dev.firepit.http.e2b.control;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.interpreter.Interpreter;
import dev.firepit.sandbox.lifecycle.MountService;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox as E2B's clients read it. The Python clients need every required field to be present, even if it is null.
 */
@Singleton
public final class SandboxDocuments {
    /** The lowest version that turns on every feature of the clients. */
    static final String ENVD_VERSION = "0.6.4";

    private static final String CLIENT_ID = "firepit";

    /** E2B has no way to say that a sandbox never expires. */
    private static final String NEVER = "2100-01-01T00:00:00Z";

    private final SandboxDomain domain;
    private final SandboxTokens tokens;
    private final MountService mounts;

    SandboxDocuments(SandboxDomain domain, SandboxTokens tokens, MountService mounts) {
        this.mounts = mounts;
        this.domain = domain;
        this.tokens = tokens;
    }

    @RegisterForReflection
    public record Identity(
            String sandboxID,
            String templateID,
            String alias,
            String clientID,
            String envdVersion,
            int cpuCount,
            int memoryMB) {}

    /** Where a sandbox is reached, and with which tokens. A key that only reads gets no token. */
    @RegisterForReflection
    public record Access(
            String domain,
            @Nullable String envdAccessToken,

            @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable
            String trafficAccessToken) {}

    /** What a client needs to work with a sandbox. */
    @RegisterForReflection
    public record Connection(
            @JsonUnwrapped Identity identity, @JsonUnwrapped Access access) {}

    @RegisterForReflection
    public record Summary(
            @JsonUnwrapped Identity identity,
            Instant startedAt,
            String endAt,
            String state,
            int diskSizeMB,

            @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable
            Integer pausedRetentionSeconds,

            @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable
            Instant expiresAt,

            Map<String, String> metadata,
            List<VolumeMount> volumeMounts) {}

    @RegisterForReflection
    public record VolumeMount(String name, String path) {}

    @RegisterForReflection
    public record Lifecycle(String onTimeout, boolean autoResume) {}

    @RegisterForReflection
    public record Detail(
            @JsonUnwrapped Summary summary,
            @JsonUnwrapped Access access,

            @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable
            Boolean allowInternetAccess,

            Lifecycle lifecycle,
            NetworkTranslator.Network network) {}

    Connection connection(HttpExchange exchange, Sandbox sandbox) {
        return new Connection(identity(sandbox), access(exchange, sandbox));
    }

    private Access access(HttpExchange exchange, Sandbox sandbox) {
        String authority = domain.authority(exchange.request());
        if (!exchange.caller().has(Scope.USE)) {
            return new Access(authority, null, null);
        }
        String id = sandbox.id().value();
        // It is the only token that the clients send with their calls about the interpreter's contexts.
        boolean needsPortToken = !sandbox.ingress().open() || Interpreter.isIn(sandbox);
        return new Access(
                authority,
                tokens.of(SandboxTokens.Use.ACCESS, id),
                needsPortToken ? tokens.of(SandboxTokens.Use.PORTS, id) : null);
    }

    List<Summary> summaries(List<Sandbox> sandboxes) {
        Map<String, List<MountRow>> mounted = mounts.ofEach(sandboxes);
        return sandboxes.stream()
                .map(sandbox ->
                        summary(sandbox, mounted.getOrDefault(sandbox.id().value(), List.of())))
                .toList();
    }

    private static Summary summary(Sandbox sandbox, List<MountRow> mounted) {
        return new Summary(
                identity(sandbox),
                sandbox.createdAt(),
                sandbox.expiresAt() == null ? NEVER : sandbox.expiresAt().toString(),
                sandbox.state() == SandboxState.RUNNING ? "running" : "paused",
                sandbox.size().diskMib(),
                null,
                null,
                sandbox.labels(),
                mounted.stream()
                        .map(mount -> new VolumeMount(mount.name(), mount.path()))
                        .toList());
    }

    Detail detail(HttpExchange exchange, Sandbox sandbox) {
        boolean closed = sandbox.network().allow().isEmpty()
                && sandbox.network().profiles().isEmpty();
        return new Detail(
                summary(sandbox, mounts.of(sandbox.id())),
                access(exchange, sandbox),
                closed ? Boolean.FALSE : null,
                new Lifecycle(
                        sandbox.policy().suspendsOnExpiry() ? "pause" : "kill",
                        sandbox.policy().wakes()),
                NetworkTranslator.describe(sandbox));
    }

    /** Adds the variables by which a program in E2B identifies its sandbox. The caller's own values win. */
    public static Map<String, String> variables(Sandbox sandbox, Map<String, String> own) {
        var env = new HashMap<>(Map.of(
                "E2B_SANDBOX", "true", "E2B_SANDBOX_ID", sandbox.id().value(), "E2B_TEMPLATE_ID", sandbox.template()));
        env.putAll(own);
        return env;
    }

    private static Identity identity(Sandbox sandbox) {
        return new Identity(
                sandbox.id().value(),
                sandbox.template(),
                sandbox.template(),
                CLIENT_ID,
                ENVD_VERSION,
                sandbox.size().cpus(),
                sandbox.size().memoryMib());
    }
}
