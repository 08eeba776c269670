package dev.firepit.sandbox;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Edit;
import dev.firepit.base.catalog.sandbox.SandboxUpdates.Options;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Changes to a sandbox's options, which are committed all at once or not at all. */
public final class SandboxUpdate {
    private static final int VERSION_LENGTH = 16;

    private interface Step {
        Options apply(SandboxRow row, Options options, Instant now);
    }

    private final List<Step> steps = new ArrayList<>();
    private boolean changesPolicy;
    private boolean changesName;
    private @Nullable String name;
    private final Map<String, @Nullable String> labels = new HashMap<>();

    /** The check sees the sandbox as it is when the changes are written, and refuses them by throwing. */
    public SandboxUpdate require(Consumer<Sandbox> check) {
        return add((row, options, _) -> {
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

    /** Sets a time to live that counts from the commit. With null, the sandbox never expires. */
    public SandboxUpdate ttl(@Nullable Duration ttl) {
        RequestLimits.checkTtl(ttl);
        return add((_, options, now) -> options.withExpiry(ttl == null ? null : now.plus(ttl)));
    }

    /** Makes the sandbox live at least this long. One that never expires stays so. */
    public SandboxUpdate extendTtl(Duration ttl) {
        RequestLimits.checkTtl(ttl);
        return add((_, options, now) -> {
            Instant wanted = now.plus(ttl);
            return options.expiresAt() != null && options.expiresAt().isBefore(wanted)
                    ? options.withExpiry(wanted)
                    : options;
        });
    }

    /** Replaces the whole policy. Idle time counts from now. */
    public SandboxUpdate policy(LifecyclePolicy policy) {
        changesPolicy = true;
        return add((_, options, _) -> options.withPolicy(policy.toColumn()));
    }

    public SandboxUpdate ingress(IngressConfig ingress) {
        return add((_, options, _) -> options.withIngress(ingress.toColumn()));
    }

    /** With null, the sandbox has no name. */
    public SandboxUpdate name(@Nullable String newName) {
        SandboxNames.check(newName);
        name = newName;
        changesName = true;
        return this;
    }

    /** Sets these labels, removes those whose value is null, and leaves the others. */
    public SandboxUpdate labels(Map<String, @Nullable String> change) {
        Labels.checkChange(change);
        labels.putAll(change);
        return this;
    }

    public Edit editOf(SandboxRow row, Instant now) {
        return new Edit(
                applyTo(row, now),
                changesName ? name : row.name(),
                labels.isEmpty() ? row.labels() : Labels.merge(row.labels(), labels));
    }

    public boolean changesLabels() {
        return !labels.isEmpty();
    }

    public boolean changesPolicy() {
        return changesPolicy;
    }

    public Options applyTo(SandboxRow row, Instant now) {
        Options options = Options.of(row);
        for (var step : steps) {
            options = step.apply(row, options, now);
        }
        return options;
    }

    private SandboxUpdate add(Step step) {
        steps.add(step);
        return this;
    }
}
