package dev.firepit.http.e2b.control;

import dev.firepit.base.rule.HostPattern;
import dev.firepit.base.rule.Rule;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.sandbox.IngressConfig;
import dev.firepit.sandbox.Sandbox;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Maps E2B's network options, in which allow beats deny, onto a policy, in which deny does. */
final class NetworkTranslator {
    private static final String INTERNET = "*";
    private static final HostPattern.Range EVERYTHING = new HostPattern.Range(0, 0);
    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{e2b\\.([^}]*)}");

    private NetworkTranslator() {}

    @RegisterForReflection
    public record Network(
            boolean allowPublicTraffic,
            List<String> allowOut,
            List<String> denyOut,
            List<Integer> httpsPorts,
            @Nullable String maskRequestHost,
            @Nullable Map<String, List<HeaderRule>> rules) {}

    @RegisterForReflection
    public record HeaderRule(Transform transform) {}

    @RegisterForReflection
    public record Transform(Map<String, String> headers) {}

    static NetworkPolicy policy(E2bFields network, Optional<Boolean> internet) {
        List<Rule> allowOut = rules(network, "allowOut");
        List<HostPattern> allowed = hosts(allowOut);
        List<HostPattern> denied = new ArrayList<>(hosts(rules(network, "denyOut")));
        if (!denied.stream().allMatch(HostPattern.Range.class::isInstance)) {
            throw network.invalid("denyOut", "takes addresses and ranges, and no names");
        }
        if (!internet.orElse(true)) {
            denied.add(EVERYTHING);
        }
        var allow = new ArrayList<>(allowOut.stream()
                .map(rule -> rule.hosts().equals(EVERYTHING) ? INTERNET : rule.text())
                .toList());
        var deny = new ArrayList<String>();
        if (!denied.contains(EVERYTHING)) {
            if (!allowed.stream().allMatch(HostPattern.Range.class::isInstance)) {
                throw network.invalid("allowOut", "names restrict nothing unless denyOut has 0.0.0.0/0; add that");
            }
            allow.add(INTERNET);
            denied.forEach(range -> subtract((HostPattern.Range) range, allowed, deny));
        }
        return new NetworkPolicy(allow, deny, List.of(), List.of(), headers(network.object("rules")));
    }

    static IngressConfig ingress(E2bFields network, boolean keptPrivate) {
        if (!network.flag("exposeLocalhostPorts").orElse(true)) {
            throw network.invalid(
                    "exposeLocalhostPorts", "Firepit doesn't support false; ports are reached by loopback");
        }
        boolean open = network.flag("allowPublicTraffic").orElse(!keptPrivate);
        if (open && keptPrivate) {
            throw network.invalid(
                    "allowPublicTraffic",
                    "the operator keeps ports private; leave this out, and send the sandbox's traffic access token");
        }
        return new IngressConfig(
                open, network.text("maskRequestHost").orElse(null), network.numbers("httpsPorts"), List.of());
    }

    /**
     * Describes the policy in force, which may differ in form from what the client sent. Header values are never given
     * back.
     */
    static Network describe(Sandbox sandbox) {
        NetworkPolicy policy = sandbox.network();
        var rules = new LinkedHashMap<String, List<HeaderRule>>();
        policy.headers().forEach((hosts, values) -> {
            var masked = new LinkedHashMap<String, String>();
            values.keySet().forEach(name -> masked.put(name, "***"));
            rules.put(hosts, List.of(new HeaderRule(new Transform(masked))));
        });
        return new Network(
                sandbox.ingress().open(),
                policy.allow().stream().filter(rule -> !rule.equals(INTERNET)).toList(),
                policy.allow().contains(INTERNET) ? policy.deny() : List.of(EVERYTHING.text()),
                sandbox.ingress().httpsPorts(),
                sandbox.ingress().hostHeader(),
                rules.isEmpty() ? null : rules);
    }

    private static List<HostPattern> hosts(List<Rule> rules) {
        return rules.stream()
                .map(rule -> rule.isForAnyHost() ? EVERYTHING : rule.hosts())
                .toList();
    }

    /** Unlike at E2B, a name may have ports, since TCP other than HTTP needs them. */
    private static List<Rule> rules(E2bFields network, String name) {
        return network.texts(name).stream()
                // A sandbox has no IPv6 to deny.
                .filter(entry -> !name.equals("denyOut")
                        || !entry.matches("[0-9a-fA-F]*:[0-9a-fA-F:]*:[0-9a-fA-F:]*(/\\d+)?|::(/\\d+)?"))
                .map(entry -> {
                    Rule rule = Rule.parse("network." + name, entry);
                    boolean named =
                            rule.hosts() instanceof HostPattern.Name || rule.hosts() instanceof HostPattern.Subdomains;
                    if (rule.passthrough()
                            || rule.isForRequests()
                            || (!named && !rule.ports().isEmpty())) {
                        throw network.invalid(
                                name,
                                "'%s' must be a name with or without ports, or an address or a range alone"
                                        .formatted(entry));
                    }
                    return rule;
                })
                .toList();
    }

    /** Adds ranges for what is in {@code denied} and in none of {@code allowed}. */
    private static void subtract(HostPattern.Range denied, List<HostPattern> allowed, List<String> into) {
        List<HostPattern> overlapping = allowed.stream()
                .filter(hosts -> hosts instanceof HostPattern.Range range
                        && (range.contains(denied.first()) || denied.contains(range.first())))
                .toList();
        if (overlapping.isEmpty()) {
            into.add(denied.text());
        } else if (overlapping.stream().allMatch(range -> ((HostPattern.Range) range).length() > denied.length())) {
            int length = denied.length() + 1;
            subtract(new HostPattern.Range(denied.first(), length), overlapping, into);
            subtract(new HostPattern.Range(denied.first() | (1 << (32 - length)), length), overlapping, into);
        }
    }

    private static Map<String, Map<String, String>> headers(E2bFields rules) {
        var headers = new LinkedHashMap<String, Map<String, String>>();
        for (String hosts : rules.names()) {
            var values = new TreeMap<String, String>(String.CASE_INSENSITIVE_ORDER);
            for (E2bFields rule : rules.objects(hosts)) {
                E2bFields transform = rule.object("transform");
                transform.map("headers").forEach((name, value) -> values.put(name, references(transform, value)));
                transform.refuseUnreadFields();
                rule.refuseUnreadFields();
            }
            headers.put(hosts, values);
        }
        return headers;
    }

    private static String references(E2bFields transform, String value) {
        return PLACEHOLDER.matcher(value).replaceAll(found -> {
            if (!found.group(1).startsWith("secrets.")) {
                throw transform.invalid("headers", "Firepit doesn't support %s; use a secret".formatted(found.group()));
            }
            String name = found.group(1).substring("secrets.".length()).toLowerCase(Locale.ROOT);
            return Matcher.quoteReplacement("${secret:" + name + "}");
        });
    }
}
