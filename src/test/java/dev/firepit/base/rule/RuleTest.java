package dev.firepit.base.rule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.FirepitException;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks how rules are parsed, and how the rule for a host is found. */
class RuleTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            '  Example.COM.  '                | example.com
            https://Example.com/              | example.com
            HTTP://example.com:8080/v1/*      | example.com:8080/v1
            *.Bücher.example                  | *.xn--bcher-kva.example
            ｅxample。com                      | example.com
            post, get  example.com:80, 443/é/ | GET,POST example.com:80,443/%C3%A9
            example.com/%7euser%2fx           | example.com/~user%2Fx
            example.com/8                     | example.com/8
            PassThrough example.com:1-1024    | passthrough example.com:1-1024
            203.0.113.0/24:5432               | 203.0.113.0/24:5432
            203.0.113.5/32                    | 203.0.113.5
            203.0.113.5/v1                    | 203.0.113.5/v1
            http://203.0.113.5/8              | 203.0.113.5/32/8
            0.0.0.0/0                         | 0.0.0.0/0
            *:443                             | *:443
            """)
    void aRuleAsTypedEqualsItsCanonicalForm(String typed, String canonical) {
        assertThat(Rule.parse("allow", typed).text()).isEqualTo(canonical);
        assertThat(Rule.parse("allow", canonical)).isEqualTo(Rule.parse("allow", typed));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                ".example.com",
                "a..b",
                "ex*.com",
                "*example.com",
                "*.203.0.113.5",
                "a.com b.com",
                "a.com,b.com",
                "a.com:",
                "a.com:0",
                "a.com:65536",
                "a.com:9-1",
                "a.com/x?y",
                "a.com/../x",
                "a.com/*/x",
                "me@a.com",
                "ssh://a.com",
                "::1",
                "[2001:db8::1]:80",
                "203.0.113.5/24",
                "203.0.113.0/33",
                "203.0.113",
                "203.0.113.05",
                "0x7f.1",
                "2130706433",
                "straße.de",
                "passthrough GET a.com",
                "a.com\0"
            })
    void aMalformedRuleIsRefusedByName(String typed) {
        assertThatThrownBy(() -> RuleIndex.parse("allow", List.of("fine.example", typed)))
                .isInstanceOf(FirepitException.class)
                .hasMessageStartingWith("allow[1]: can't read the rule '" + typed + "'");
    }

    @Test
    void whateverIsAcceptedReadsBackTheSame() {
        String[] pieces = {
            "a",
            "com",
            ".",
            "*",
            ":",
            "/",
            "80",
            "-",
            ",",
            " ",
            "GET",
            "%2e",
            "%41",
            "%",
            "203.0.113.0",
            "24",
            "é",
            "https://",
            ";",
            "\\"
        };
        var random = new Random(1);
        int accepted = 0;
        for (int i = 0; i < 50_000; i++) {
            String typed = random.ints(1 + random.nextInt(7), 0, pieces.length)
                    .mapToObj(index -> pieces[index])
                    .collect(Collectors.joining());
            Rule rule;
            try {
                rule = Rule.parse("allow", typed);
            } catch (FirepitException refused) {
                continue;
            }
            assertThat(Rule.parse("allow", rule.text())).as(typed).isEqualTo(rule);
            accepted++;
        }
        assertThat(accepted).isGreaterThan(1000);
    }

    @ParameterizedTest
    @CsvSource({
        "a.example.com,*.example.com", "b.a.example.com,*.example.com", "www.example.com,www.example.com",
                "example.com,",
        "badexample.com,", "203.0.113.127,203.0.113.0/25", "203.0.113.128,", "203.0.113.9,203.0.113.9"
    })
    void theNarrowestRuleForAHostIsFound(String host, String rule) {
        var rules =
                RuleIndex.parse("allow", List.of("*.example.com", "www.example.com", "203.0.113.0/25", "203.0.113.9"));
        assertThat(rules.find(HostName.parse(host).orElseThrow(), _ -> true)
                        .map(Rule::text)
                        .orElse(null))
                .isEqualTo(rule);
    }
}
