package dev.firepit.api;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

@Schema(name = "Network", description = "What a sandbox may reach. With no rule, nothing.")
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
                readOnly = true,
                description = "Each `HOST: HEADER` that a rule from E2B's API sets. Replacing the policy drops them.")
        @Nullable
        List<String> headers)
        implements RequestDocument {
    static NetworkDocument of(NetworkPolicy policy) {
        var headers = new ArrayList<String>();
        policy.headers().forEach((hosts, values) -> values.keySet().forEach(name -> headers.add(hosts + ": " + name)));
        return new NetworkDocument(
                policy.allow(), policy.deny(), policy.profiles(), policy.secrets(), headers.isEmpty() ? null : headers);
    }

    static NetworkPolicy toPolicy(@Nullable NetworkDocument document) {
        if (document != null && document.headers != null) {
            throw FirepitException.invalid("headers", "can't be set here; use a secret with a header");
        }
        return document == null
                ? NetworkPolicy.NOTHING
                : new NetworkPolicy(
                        requireNonNullElse(document.allow, List.of()),
                        requireNonNullElse(document.deny, List.of()),
                        requireNonNullElse(document.profiles, List.of()),
                        requireNonNullElse(document.secrets, List.of()));
    }
}
