package dev.firepit.egress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.catalog.TenantId;
import dev.firepit.egress.Verdict.Allowed;
import dev.firepit.egress.Verdict.Reason;
import dev.firepit.egress.Verdict.Refused;
import dev.firepit.host.Lease;
import dev.firepit.rule.Attempt;
import dev.firepit.rule.Attempt.Kind;
import dev.firepit.rule.Host;
import dev.firepit.settings.Settings;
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
class JudgeTest {
    private static final Host NAME = new Host("a.test", false);

    private static Judge judge(String opened, String... allow) {
        return judge(Map.of("FIREPIT_EGRESS_PRIVATE", opened), List.of(allow), List.of());
    }

    private static Judge judge(Map<String, String> settings, List<String> allow, List<String> deny) {
        var env = new HashMap<>(settings);
        env.put("FIREPIT_CONFIG", "/dev/null");
        var operator = new OperatorRules(Settings.from(env));
        return new Judge(
                TenantId.DEFAULT,
                Layer.parse("", allow, deny),
                operator,
                Optional::empty,
                _ -> List.of(),
                new Lease(false));
    }

    private static Verdict byAddress(Judge judge, String address, int port) {
        return judge.decide(Attempt.of(Kind.TCP, null, Host.parse(address).orElseThrow(), port));
    }

    private static Verdict byName(Judge judge, String address) {
        var attempt = Attempt.of(Kind.TCP, NAME, null, 5432);
        return judge.reach(
                attempt, (Allowed) judge.decide(attempt), Host.parse(address).orElseThrow());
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
        Judge judge = judge("", "*", "0.0.0.0/0", address, NAME + ":5432");
        assertThat(List.of(byAddress(judge, address, 80), byName(judge, address)))
                .allMatch(verdict -> verdict instanceof Refused refused && refused.reason() == Reason.PRIVATE_ADDRESS);
        assertThat(judge("", "*").mayKnow(NAME, Host.parse(address).orElseThrow()))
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
        Judge judge = judge(
                Map.of("FIREPIT_EGRESS_CEILING_ALLOW", ceiling),
                List.of(allow.split(";", -1)),
                Stream.ofNullable(deny).toList());
        assertThat(
                        switch (judge.decide(Attempt.of(Kind.TCP, NAME, null, 22))) {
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
