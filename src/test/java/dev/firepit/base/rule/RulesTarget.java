package dev.firepit.base.rule;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.error.FirepitException;
import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * Fuzzes the parser and the matching of rules. The input's first line is a rule. The rest is used as what a guest
 * sends, both as a request's path and as a host's name.
 */
public final class RulesTarget implements FuzzTarget {
    @Override
    public Sample sample(SeededRandom random) {
        String name = random.word() + ".test";
        HostPattern hosts = random.pick(
                new HostPattern.Any(),
                new HostPattern.Name(name),
                new HostPattern.Subdomains(name),
                HostPattern.Range.around((int) random.bits(32), random.below(32)));
        List<Rule.Ports> ports =
                random.listOf(0, 2, () -> new Rule.Ports(1 + random.below(80), 80 + random.below(65_456)));
        List<String> methods = random.pick(List.of(), List.of("GET"), List.of("POST", "PUT"));
        String path =
                String.join("", random.listOf(0, 2, () -> "/" + random.word() + random.pick("", "%20", "%C3%A9")));
        var rule = new Rule(hosts, ports, methods, path, methods.isEmpty() && path.isEmpty() && random.nextBoolean());
        String typed = rule.text()
                .replace(",", random.pick(",", " , "))
                .replace(name, random.pick(name, name.toUpperCase(Locale.ROOT), name + "."))
                .replace("%C3%A9", random.pick("é", "%c3%a9"));
        return new Sample("%s\n%s/%s".formatted(typed, path, random.word()).getBytes(UTF_8), List.of(rule, true));
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        String[] lines = new String(in.readAllBytes(), UTF_8).split("\n", 2);
        String sent = lines[lines.length - 1];
        RuleIndex rules = RuleIndex.parse("allow", List.of(lines[0]));
        Rule rule = rules.all().getFirst();
        try {
            assertThat(Rule.parse("allow", rule.text())).isEqualTo(rule);
        } catch (FirepitException e) {
            throw new AssertionError("a rule's clean form can't be read back", e);
        }
        Optional<HostName> host = HostName.parse(sent);
        host.ifPresent(parsed -> assertThat(HostName.parse(parsed.text())).isEqualTo(host));
        host.ifPresent(parsed -> rules.find(parsed, found -> found.hasPort(443)));
        allows(rule, rule.path() + "/below");
        return List.of(rule, allows(rule, sent));
    }

    private static boolean allows(Rule rule, String path) {
        List<String> methods = rule.methods().isEmpty() ? List.of("GET") : rule.methods();
        var request = new ConnectionAttempt(
                ConnectionAttempt.Kind.HTTP, HostName.of(1), null, 80, methods, new RequestPath(path));
        boolean denies = rule.denies(request);
        boolean allows = rule.allows(request);
        assertThat(allows && !denies)
                .as("'%s' covers %s when it allows, but not when it denies", rule, path)
                .isFalse();
        return allows;
    }

    @Override
    public List<String> dictionary() {
        return List.of(
                "passthrough ",
                "https://",
                "*.",
                ".",
                "/",
                "/32",
                "/..",
                "/*",
                ":",
                ",",
                ";",
                "\\",
                "%",
                "%25",
                "%2F",
                "%34",
                "0x",
                "xn--",
                "é",
                "\u3002",
                "\u2028");
    }
}
