package dev.firepit.http.api.network;

import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.egress.policy.EgressLogEntry;
import dev.firepit.egress.policy.EgressRecheck;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** One line of a sandbox's egress log. */
@Schema(
        name = "EgressLine",
        description = "One decision of the gateway.",
        requiredProperties = {
            "number",
            "time",
            "decision",
            "protocol",
            "host",
            "secrets",
            "sentBytes",
            "receivedBytes",
            "open"
        })
@RegisterForReflection
public record EgressDocument(
        @Schema(description = "Counts from 1. Missing ones were pushed out by the log's bound.")
        long number,

        Instant time,
        @Schema(description = "allowed or refused.") String decision,

        @Schema(description = "dns, tcp, udp, tls, http or https; expect more.")
        String protocol,

        String host,
        @Nullable Integer port,
        @Nullable String address,
        @Nullable String method,

        @Schema(description = "Without the query.") @Nullable
        String path,

        @Nullable Integer status,

        @Schema(description = "The rule that decided, if one did.") @Nullable
        String rule,

        @Schema(
                description =
                        "not_allowed, denied, beyond_ceiling, private_address, ambiguous, over_limit or host_fenced.")
        @Nullable
        String reason,

        @Schema(description = "Why it was refused, or what went wrong after it was allowed.") @Nullable
        String detail,

        @Schema(description = "A rule that would admit it.") @Nullable
        String wouldAllow,

        @Schema(description = "The names of the secrets that it carried.")
        List<String> secrets,

        long sentBytes,
        long receivedBytes,

        @Schema(description = "It was still going on; a later line has its end.")
        boolean open,

        @Schema(description = "With recheck=true, on a refusal that a change of policy could lift.") @Nullable
        Now now) {

    @Schema(
            name = "EgressRecheck",
            description = "What the present policy would decide.",
            requiredProperties = "decision")
    @RegisterForReflection
    public record Now(
            @Schema(description = "allowed, refused or needs_approval.")
            String decision,

            @Nullable String reason,
            @Nullable String wouldAllow) {
        static Now of(Decision decision) {
            return switch (decision) {
                case Decision.Allowed _ -> new Now("allowed", null, null);
                case Decision.NeedsApproval _ -> new Now("needs_approval", null, null);
                case Decision.Refused refused ->
                    new Now("refused", refused.reason().wireName(), refused.wouldAllow());
            };
        }
    }

    public static EgressDocument of(EgressLog.NumberedEntry numbered, Optional<EgressRecheck> recheck) {
        EgressLogEntry line = numbered.line();
        return new EgressDocument(
                numbered.number(),
                Instant.ofEpochMilli(line.time()),
                decision(line),
                line.protocol(),
                line.host(),
                line.port() == 0 ? null : line.port(),
                line.address(),
                line.method(),
                line.path(),
                line.status() == 0 ? null : line.status(),
                line.rule(),
                line.reason(),
                line.detail(),
                line.wouldAllow(),
                line.secrets(),
                line.sentBytes(),
                line.receivedBytes(),
                line.open(),
                recheck.flatMap(policy -> policy.decide(line)).map(Now::of).orElse(null));
    }

    static String decision(EgressLogEntry line) {
        return line.reason() == null ? "allowed" : "refused";
    }
}
