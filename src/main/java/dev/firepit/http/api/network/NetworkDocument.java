package dev.firepit.http.api.network;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.PolicyChange;
import dev.firepit.http.api.request.RequestDocument;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A network policy, in requests and in replies. */
@Schema(name = "Network", description = "What a sandbox may reach. With no rule, nothing.")
@RegisterForReflection
public record NetworkDocument(
        @Schema(description = "Rules, each `[passthrough] [METHOD,…] HOST[:PORT,…][/PATH]`; * is the public internet.")
        @Nullable
        List<String> allow,

        @Schema(description = "Rules that win over every allow rule.") @Nullable
        List<String> deny,

        @Schema(description = "The operator's profiles whose rules apply too.") @Nullable
        List<String> profiles,

        @Schema(description = "The secrets that its requests may carry.") @Nullable
        List<String> secrets,

        @Schema(
                description = "Each `HOST: HEADER` that a rule from E2B's API sets. None can be added here. Replacing"
                        + " the policy keeps those that it lists, or all of them if it leaves this out.")
        @Nullable
        List<String> headers,

        @Schema(
                description =
                        "Rules for HTTP requests that wait for approval. Every allow rule except * wins over them.")
        @Nullable
        List<String> ask)
        implements RequestDocument {
    public static NetworkDocument of(NetworkPolicy policy) {
        List<String> headers = policy.headerNames();
        return new NetworkDocument(
                policy.allow(),
                policy.deny(),
                policy.profiles(),
                policy.secrets(),
                headers.isEmpty() ? null : headers,
                policy.ask().isEmpty() ? null : policy.ask());
    }

    public static NetworkPolicy toPolicy(@Nullable NetworkDocument document) {
        if (document != null && document.headers != null) {
            throw FirepitException.invalid("headers", "can't be set here; use a secret with a header");
        }
        return document == null ? NetworkPolicy.NOTHING : document.lists();
    }

    public PolicyChange toAddition() {
        return new PolicyChange.Add(toPolicy(this));
    }

    public PolicyChange toReplacement() {
        return new PolicyChange.Replace(lists(), headers);
    }

    private NetworkPolicy lists() {
        return new NetworkPolicy(
                        requireNonNullElse(allow, List.of()),
                        requireNonNullElse(deny, List.of()),
                        requireNonNullElse(profiles, List.of()),
                        requireNonNullElse(secrets, List.of()))
                .withAsk(requireNonNullElse(ask, List.of()));
    }
}
