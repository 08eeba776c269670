package dev.firepit.egress.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.ConnectionAttempt.Kind;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RequestPath;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.NeedsApproval;
import dev.firepit.egress.policy.Decision.Refused;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How ask rules combine with the other rules. */
class AskRulesTest {
    private static PolicyEvaluator evaluator(String allow, String ask) {
        var settings =
                Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null", "FIREPIT_EGRESS_CEILING_DENY", "banned.test"));
        var policy = new NetworkPolicy(
                allow == null ? List.of() : List.of(allow.split(";", -1)),
                List.of("a.test:443/admin"),
                List.of(),
                List.of());
        return new PolicyEvaluator(
                TenantId.DEFAULT,
                RuleLayer.parse("", policy.withAsk(List.of(ask))),
                new OperatorRules(settings),
                Optional::empty,
                _ -> List.of(),
                new Lease(false));
    }

    /** {@code what} is a kind of attempt, or the methods of a request. */
    private static ConnectionAttempt attempt(String what, String hostName, int port, String path) {
        HostName host = HostName.parse(hostName).orElseThrow();
        HostName name = host.isAddress() ? null : host;
        HostName address = host.isAddress() ? host : null;
        return path == null
                ? ConnectionAttempt.of(Kind.valueOf(what), name, address, port)
                : new ConnectionAttempt(
                        Kind.HTTP, name, address, port, List.of(what.split("\\+", -1)), new RequestPath(path));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET a.test | a.test         | GET      | a.test      | 443 | /       | allowed
            GET a.test | a.test         | POST     | a.test      | 443 | /       | asked
            GET a.test | a.test         | GET+PUT  | a.test      | 443 | /       | asked
            GET a.test | a.test         | POST     | a.test      | 443 | /admin  | denied
            GET a.test | a.test         | POST     | b.test      | 443 | /       | not_allowed
                       | *              | GET      | banned.test | 443 | /       | beyond_ceiling
                       | *              | GET      | 10.0.0.1    | 80  | /       | private_address
                       | b.test         | CONTACT  | b.test      | 0   |         | asked
                       | b.test:22      | TCP      | b.test      | 22  |         | not_allowed
                       | b.test/v1      | GET      | b.test      | 443 | /V1     | not_allowed
            *          | b.test/v1      | GET      | b.test      | 443 | /V1     | asked
            *          | b.test/v1      | GET      | b.test      | 443 | /x/../v1| asked
            *          | b.test/v1      | GET      | b.test      | 443 | /v2     | allowed
            *          | b.test         | CONTACT  | b.test      | 0   |         | asked
            *          | POST *         | CONTACT  | b.test      | 0   |         | allowed
            *          | POST *         | TLS      | b.test      | 443 |         | not_allowed
            *          | POST b.test    | TLS      | c.test      | 443 |         | allowed
            *          | POST b.test    | TCP      | b.test      | 22  |         | not_allowed
            *          | POST b.test:443| TCP      | b.test      | 22  |         | allowed
            *;b.test:22| b.test         | TCP      | b.test      | 22  |         | allowed
            *          | 203.0.113.7    | UDP      | 203.0.113.7 | 53  |         | not_allowed
            *;GET *    | *              | GET      | b.test      | 443 | /       | allowed
            *;GET *    | *              | PUT      | b.test      | 443 | /       | asked
            """)
    void decides(String allow, String ask, String what, String host, int port, String path, String expected) {
        String outcome = switch (evaluator(allow, ask).decide(attempt(what, host, port, path))) {
            case Allowed _ -> "allowed";
            case NeedsApproval _ -> "asked";
            case Refused refused -> refused.reason().wireName();
        };
        assertThat(outcome).isEqualTo(expected);
    }

    @Test
    void aNameIsNoWayAroundAnAskRuleForItsAddress() {
        PolicyEvaluator evaluator = evaluator("*", "203.0.113.0/25");
        ConnectionAttempt attempt = attempt("POST", "b.test", 443, "/");
        var allowed = (Allowed) evaluator.decide(attempt);

        assertThat(evaluator.decideResolvedAddress(attempt, allowed, new HostName("203.0.113.7", true)))
                .isInstanceOf(Refused.class);
        assertThat(evaluator.decideResolvedAddress(attempt, allowed, new HostName("203.0.113.200", true)))
                .isEqualTo(allowed);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a.test           | POST a.test:443/v1 | true
            *.test           | *.a.test           | true
            *.a.test         | *.a.test           | true
            *.a.test         | a.test             | false
            *.a.test         | ba.test            | false
            GET,PUT a.test   | PUT a.test/v1      | true
            GET a.test       | a.test             | false
            a.test:80-90     | a.test:81,82       | true
            a.test:443       | a.test             | false
            a.test/v1        | a.test/v1/files    | true
            a.test/v1        | a.test/v10         | false
            a.test/v1        | a.test             | false
            203.0.113.0/24   | 203.0.113.7        | true
            203.0.113.0/25   | 203.0.113.0/24     | false
            """)
    void oneRuleCoversAnother(String wider, String narrower, boolean expected) {
        assertThat(Rule.parse("allow", wider).covers(Rule.parse("ask", narrower)))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            *     | POST        | b.test      | 443  | /issues/ | POST b.test/issues
            *:443 | POST        | b.test      | 443  | /issues  | POST b.test:443/issues
            *     | POST+DELETE | b.test      | 8080 | /1       | DELETE,POST b.test:8080/1
            *     | PUT         | 203.0.113.0 | 80   | /24      | PUT 203.0.113.0/32/24
            *     | PASSTHROUGH | b.test      | 443  | /        |
            *     | GET+GET,PUT | b.test      | 443  | /x       |
            *     | POST        | b.test      | 443  | /v1/*    |
            *     | POST        | b.test      | 443  | /a/../b  |
            """)
    void alwaysAddsNoMoreThanTheRequestShows(String ask, String what, String host, int port, String path, String rule) {
        ConnectionAttempt attempt = attempt(what, host, port, path);
        var decision = (NeedsApproval) evaluator(null, ask).decide(attempt);
        assertThat(AlwaysRule.of(attempt, decision)).isEqualTo(Optional.ofNullable(rule));
    }
}
