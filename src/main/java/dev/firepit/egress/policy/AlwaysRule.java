package dev.firepit.egress.policy;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.RequestPath;
import dev.firepit.base.rule.Rule;
import dev.firepit.egress.policy.Decision.NeedsApproval;
import java.util.Optional;

/** Writes the allow rule that spares later requests like a held one from being asked about. */
public final class AlwaysRule {
    private AlwaysRule() {}

    /** Returns empty if no rule says just that. The guest chose the method and the path, which must not widen it. */
    public static Optional<String> of(ConnectionAttempt attempt, NeedsApproval decision) {
        RequestPath path = attempt.path();
        if (path == null || path.text().contains("*")) {
            return Optional.empty();
        }
        String port = attempt.isOnWebPort() && decision.rule().ports().isEmpty() ? "" : ":" + attempt.port();
        // As a URL, so that the path of an address can't be read as the length of a range.
        String text =
                "%s http://%s%s%s".formatted(String.join(",", attempt.methods()), decision.host(), port, path.text());
        try {
            return Optional.of(Rule.parse("always", text))
                    .filter(rule -> rule.methods().containsAll(attempt.methods()) && rule.allows(attempt))
                    .map(Rule::text);
        } catch (FirepitException notARule) {
            return Optional.empty();
        }
    }
}
