package dev.firepit.sandbox;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.sandbox.lifecycle.SandboxService;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Changes to a sandbox's options, which {@link SandboxService#update} makes all at once or not at all. */
public final class SandboxUpdate {
    private static final int VERSION_LENGTH = 16;

    private final List<BiFunction<SandboxRow, Options, Options>> steps = new ArrayList<>();
    private boolean changesPolicy;

    /** The check sees the sandbox as it is when the changes are written, and refuses them by throwing. */
    public SandboxUpdate require(Consumer<Sandbox> check) {
        return add((row, options) -> {
            check.accept(Sandbox.of(row));
            return options;
        });
    }

    /** The version of the parts that an update replaces whole, which are the policy and the ingress. */
    public static String version(Sandbox sandbox) {
        return HostFiles.sha256(StoredJson.bytes(List.of(sandbox.policy(), sandbox.ingress())))
                .substring(0, VERSION_LENGTH);
    }

    /** Refuses the changes unless the precondition accepts the sandbox's {@link #version}. */
    public SandboxUpdate requireVersion(Predicate<String> precondition) {
        return require(sandbox -> {
            if (!precondition.test(version(sandbox))) {
                throw new FirepitException(
                        ErrorCode.PRECONDITION_FAILED,
                        "the sandbox's policy or ingress has changed since the version that you gave; read it again, and make your change to that");
            }
        });
    }

    /** Counts from the write. Without a time, the sandbox never expires. */
    public SandboxUpdate ttl(@Nullable Duration ttl) {
        RequestLimits.checkTtl(ttl);
        return add((_, options) -> options.withExpiry(Timestamps.expiry(ttl)));
    }

    /** Makes the sandbox live at least this long. One that never expires stays so. */
    public SandboxUpdate extendTtl(Duration ttl) {
        RequestLimits.checkTtl(ttl);
        return add((_, options) -> {
            Instant wanted = Timestamps.now().plus(ttl);
            return options.expiresAt() != null && options.expiresAt().isBefore(wanted)
                    ? options.withExpiry(wanted)
                    : options;
        });
    }

    /** Replaces the whole policy. Idle time counts from now. */
    public SandboxUpdate policy(LifecyclePolicy policy) {
        changesPolicy = true;
        return add((_, options) -> options.withPolicy(policy.toColumn()));
    }

    public SandboxUpdate ingress(IngressConfig ingress) {
        return add((_, options) -> options.withIngress(ingress.toColumn()));
    }

    public boolean changesPolicy() {
        return changesPolicy;
    }

    public Options applyTo(SandboxRow row) {
        Options options = Options.of(row);
        for (var step : steps) {
            options = step.apply(row, options);
        }
        return options;
    }

    private SandboxUpdate add(BiFunction<SandboxRow, Options, Options> step) {
        steps.add(step);
        return this;
    }
}
