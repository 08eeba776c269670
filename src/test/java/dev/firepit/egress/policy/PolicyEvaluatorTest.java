package dev.firepit.egress.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.Lease;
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

/** The guards for addresses that no test may send a packet to, and what each kind of rule makes of plain TCP. */
class PolicyEvaluatorTest {
    private static final HostName NAME = new HostName("a.test", false);

    private static PolicyEvaluator judge(String opened, String... allow) {
        return judge(Map.of("FIREPIT_EGRESS_PRIVATE", opened), List.of(allow), List.of());
    }

    private static PolicyEvaluator judge(Map<String, String> settings, List<String> allow, List<String> deny) {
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
        return evaluator.reach(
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
    void noRuleOfASandboxsOpensAPrivateAddress(String address) {
        PolicyEvaluator evaluator = judge("", "*", "0.0.0.0/0", address, NAME + ":5432");
        assertThat(List.of(byAddress(evaluator, address, 80), byName(evaluator, address)))
                .allMatch(verdict -> verdict instanceof Refused refused && refused.reason() == Reason.PRIVATE_ADDRESS);
        assertThat(judge("", "*").mayKnow(NAME, HostName.parse(address).orElseThrow()))
                .isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"203.0.113.99", "198.51.100.1", "172.32.0.1", "100.128.0.1", "169.255.0.1", "198.20.0.1"})
    void theirNeighboursArePublic(String address) {
        assertThat(byAddress(judge("", "*"), address, 80)).isInstanceOf(Allowed.class);
        assertThat(byName(judge("", NAME + ":5432"), address)).isInstanceOf(Allowed.class);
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
        PolicyEvaluator evaluator = judge(
                Map.of("FIREPIT_EGRESS_CEILING_ALLOW", ceiling),
                List.of(allow.split(";", -1)),
                Stream.ofNullable(deny).toList());
        assertThat(
                        switch (evaluator.decide(ConnectionAttempt.of(Kind.TCP, NAME, null, 22))) {
                            case Allowed allowed -> allowed.rule().text();
                            case Refused refused -> refused.reason().name();
                        })
                .isEqualTo(outcome);
    }

    @Test
    void anOpenedRangeStillNeedsARuleThatNamesIt() {
        String opened = "10.0.0.0/24:5432";
        assertThat(byAddress(judge(opened, "10.0.0.0/8"), "10.0.0.5", 5432)).isInstanceOf(Allowed.class);
        assertThat(byName(judge(opened, NAME + ":5432"), "10.0.0.5")).isInstanceOf(Allowed.class);
        assertThat(List.of(
                        byAddress(judge(opened, "10.0.0.0/8"), "10.0.0.5", 22),
                        byAddress(judge(opened, "10.0.0.0/8"), "10.0.1.5", 5432),
                        byAddress(judge(opened, "*"), "10.0.0.5", 5432),
                        byName(judge(opened, "*"), "10.0.0.5")))
                .allMatch(Refused.class::isInstance);
    }
}
