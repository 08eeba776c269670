package dev.firepit.egress.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.ConnectionAttempt.Kind;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Decisions on private addresses, to which no test may send a packet, and on plain TCP under each kind of rule. */
class PolicyEvaluatorTest {
    private static final HostName NAME = new HostName("a.test", false);

    private static PolicyEvaluator newEvaluator(String opened, String... allow) {
        return newEvaluator(Map.of("FIREPIT_EGRESS_PRIVATE", opened), List.of(allow), List.of());
    }

    private static PolicyEvaluator newEvaluator(Map<String, String> settings, List<String> allow, List<String> deny) {
        var env = new HashMap<>(settings);
        env.put("FIREPIT_CONFIG", "/dev/null");
        var operator = new OperatorRules(Settings.from(env));
        return new PolicyEvaluator(
                TenantId.DEFAULT,
                RuleLayer.parse("", allow, deny),
                operator,
                Optional::empty,
                _ -> List.of(),
                new Lease(false));
    }

    private static Decision byAddress(PolicyEvaluator evaluator, String address, int port) {
        return evaluator.decide(
                ConnectionAttempt.of(Kind.TCP, null, HostName.parse(address).orElseThrow(), port));
    }

    private static Decision byName(PolicyEvaluator evaluator, String address) {
        var attempt = ConnectionAttempt.of(Kind.TCP, NAME, null, 5432);
        return evaluator.decideResolvedAddress(
                attempt,
                (Allowed) evaluator.decide(attempt),
                HostName.parse(address).orElseThrow());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "169.254.169.254",
                "169.254.170.2",
                "100.100.100.200",
                "168.63.129.16",
                "192.0.0.192",
                "127.0.0.1",
                "127.9.9.9",
                "0.0.0.0",
                "10.1.2.3",
                "172.16.0.1",
                "172.31.255.255",
                "192.168.1.1",
                "198.18.0.6",
                "198.19.0.1",
                "224.0.0.1",
                "255.255.255.255"
            })
    void noSandboxRuleAllowsAPrivateAddress(String address) {
        PolicyEvaluator evaluator = newEvaluator("", "*", "0.0.0.0/0", address, NAME + ":5432");
        assertThat(List.of(byAddress(evaluator, address, 80), byName(evaluator, address)))
                .allMatch(
                        decision -> decision instanceof Refused refused && refused.reason() == Reason.PRIVATE_ADDRESS);
        assertThat(newEvaluator("", "*")
                        .mayRevealAddress(NAME, HostName.parse(address).orElseThrow()))
                .isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"203.0.113.99", "198.51.100.1", "172.32.0.1", "100.128.0.1", "169.255.0.1", "198.20.0.1"})
    void addressesNextToPrivateRangesArePublic(String address) {
        assertThat(byAddress(newEvaluator("", "*"), address, 80)).isInstanceOf(Allowed.class);
        assertThat(byName(newEvaluator("", NAME + ":5432"), address)).isInstanceOf(Allowed.class);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a.test                | *          |        | NOT_ALLOWED
            *.test                | *          |        | NOT_ALLOWED
            a.test:443            | *          |        | NOT_ALLOWED
            a.test;a.test:22      | *          |        | a.test:22
            a.test;*.test:20-29   | *          |        | *.test:20-29
            a.test;*              | *          |        | *
            passthrough a.test    | *          |        | passthrough a.test
            a.test:22             | a.test     |        | a.test:22
            a.test:22             | a.test:443 |        | BEYOND_CEILING
            a.test:22             | *          | a.test | DENIED
            """)
    void onlyASandboxsAllowRuleForANameNeedsThePort(String allow, String ceiling, String deny, String outcome) {
        PolicyEvaluator evaluator = newEvaluator(
                Map.of("FIREPIT_EGRESS_CEILING_ALLOW", ceiling),
                List.of(allow.split(";", -1)),
                Stream.ofNullable(deny).toList());
        assertThat(
                        switch (evaluator.decide(ConnectionAttempt.of(Kind.TCP, NAME, null, 22))) {
                            case Decision.NeedsApproval _ -> throw new AssertionError("there is no ask rule");
                            case Allowed allowed -> allowed.rule().text();
                            case Refused refused -> refused.reason().name();
                        })
                .isEqualTo(outcome);
    }

    @Test
    void anOpenedRangeStillNeedsARuleThatNamesIt() {
        String opened = "10.0.0.0/24:5432";
        assertThat(byAddress(newEvaluator(opened, "10.0.0.0/8"), "10.0.0.5", 5432))
                .isInstanceOf(Allowed.class);
        assertThat(byName(newEvaluator(opened, NAME + ":5432"), "10.0.0.5")).isInstanceOf(Allowed.class);
        assertThat(List.of(
                        byAddress(newEvaluator(opened, "10.0.0.0/8"), "10.0.0.5", 22),
                        byAddress(newEvaluator(opened, "10.0.0.0/8"), "10.0.1.5", 5432),
                        byAddress(newEvaluator(opened, "*"), "10.0.0.5", 5432),
                        byName(newEvaluator(opened, "*"), "10.0.0.5")))
                .allMatch(Refused.class::isInstance);
    }
}
