package dev.firepit.api;

import dev.firepit.sandbox.Ingress;
import dev.firepit.sandbox.Policy;
import java.time.Duration;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Not a record, because a field that is null must differ from one that is absent. */
@Schema(description = "Fields that are absent stay as they are.")
public final class SandboxPatch implements RequestDocument {
    @Schema(hidden = true)
    private boolean changesTtl;

    @Schema(nullable = true, description = "Delete the sandbox this long from now; null for never.")
    private @Nullable Integer ttlSeconds;

    @Schema(hidden = true)
    private boolean changesPolicy;

    @Schema(nullable = true, description = "Replaces the whole policy; null for none.")
    private @Nullable PolicyDocument policy;

    @Schema(hidden = true)
    private boolean changesIngress;

    @Schema(nullable = true, description = "Replaces all of it; null for private ports.")
    private @Nullable IngressDocument ingress;

    public void setIngress(@Nullable IngressDocument ingress) {
        this.ingress = ingress;
        changesIngress = true;
    }

    Optional<Ingress> newIngress() {
        return changesIngress ? Optional.of(IngressDocument.toIngress(ingress)) : Optional.empty();
    }

    public void setPolicy(@Nullable PolicyDocument policy) {
        this.policy = policy;
        changesPolicy = true;
    }

    Optional<Policy> newPolicy() {
        return changesPolicy ? Optional.of(PolicyDocument.toPolicy(policy)) : Optional.empty();
    }

    public void setTtlSeconds(@Nullable Integer ttlSeconds) {
        this.ttlSeconds = ttlSeconds;
        changesTtl = true;
    }

    boolean changesTtl() {
        return changesTtl;
    }

    @Nullable
    Duration ttl() {
        return NewSandbox.ttl(ttlSeconds);
    }
}
