package dev.firepit.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.rule.Hosts;
import dev.firepit.rule.Rule;
import dev.firepit.sandbox.Ingress;
import dev.firepit.sandbox.Sandbox;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Maps E2B's network options, in which allow beats deny, onto a policy, in which deny does. */
final class NetworkOptions {
    private static final String INTERNET = "*";
    private static final Hosts.Range EVERYTHING = new Hosts.Range(0, 0);
    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{e2b\\.([^}]*)}");

    private NetworkOptions() {}

    static NetworkPolicy policy(Fields network, Optional<Boolean> internet) {
        List<Rule> allowOut = rules(network, "allowOut");
        List<Hosts> allowed = hosts(allowOut);
        List<Hosts> denied = new ArrayList<>(hosts(rules(network, "denyOut")));
        if (!denied.stream().allMatch(Hosts.Range.class::isInstance)) {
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
            if (!allowed.stream().allMatch(Hosts.Range.class::isInstance)) {
                throw network.invalid("allowOut", "names restrict nothing unless denyOut has 0.0.0.0/0; add that");
            }
            allow.add(INTERNET);
            denied.forEach(range -> subtract((Hosts.Range) range, allowed, deny));
        }
        return new NetworkPolicy(allow, deny, List.of(), List.of(), headers(network.object("rules")));
    }

    static Ingress ingress(Fields network) {
        if (!network.flag("exposeLocalhostPorts").orElse(true)) {
            throw network.invalid(
                    "exposeLocalhostPorts", "Firepit doesn't support false; ports are reached by loopback");
        }
        return new Ingress(
                network.flag("allowPublicTraffic").orElse(true),
                network.text("maskRequestHost").orElse(null),
                network.numbers("httpsPorts"));
    }

    /** What is in force, which may be worded otherwise than it was given. Header values are never given back. */
    static ObjectNode describe(Sandbox sandbox) {
        NetworkPolicy policy = sandbox.network();
        ObjectNode network =
                Wire.object().put("allowPublicTraffic", sandbox.ingress().open());
        network.set(
                "allowOut",
                Wire.tree(policy.allow().stream()
                        .filter(rule -> !rule.equals(INTERNET))
                        .toList()));
        network.set(
                "denyOut", Wire.tree(policy.allow().contains(INTERNET) ? policy.deny() : List.of(EVERYTHING.text())));
        network.set("httpsPorts", Wire.tree(sandbox.ingress().httpsPorts()));
        Optional.ofNullable(sandbox.ingress().hostHeader()).ifPresent(host -> network.put("maskRequestHost", host));
        policy.headers().forEach((hosts, values) -> {
            ObjectNode headers = network.withObjectProperty("rules")
                    .putArray(hosts)
                    .addObject()
                    .putObject("transform")
                    .putObject("headers");
            values.keySet().forEach(name -> headers.put(name, "***"));
        });
        return network;
    }

    private static List<Hosts> hosts(List<Rule> rules) {
        return rules.stream()
                .map(rule -> rule.isForAnyHost() ? EVERYTHING : rule.hosts())
                .toList();
    }

    /** Unlike at E2B, a name may have ports, since TCP other than HTTP needs them. */
    private static List<Rule> rules(Fields network, String name) {
        return network.texts(name).stream()
                // A sandbox has no IPv6 to deny.
                .filter(entry -> !name.equals("denyOut")
                        || !entry.matches("[0-9a-fA-F]*:[0-9a-fA-F:]*:[0-9a-fA-F:]*(/\\d+)?|::(/\\d+)?"))
                .map(entry -> {
                    Rule rule = Rule.parse("network." + name, entry);
                    boolean named = rule.hosts() instanceof Hosts.Name || rule.hosts() instanceof Hosts.Below;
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
    private static void subtract(Hosts.Range denied, List<Hosts> allowed, List<String> into) {
        List<Hosts> overlapping = allowed.stream()
                .filter(hosts -> hosts instanceof Hosts.Range range
                        && (range.contains(denied.first()) || denied.contains(range.first())))
                .toList();
        if (overlapping.isEmpty()) {
            into.add(denied.text());
        } else if (overlapping.stream().allMatch(range -> ((Hosts.Range) range).length() > denied.length())) {
            int length = denied.length() + 1;
            subtract(new Hosts.Range(denied.first(), length), overlapping, into);
            subtract(new Hosts.Range(denied.first() | (1 << (32 - length)), length), overlapping, into);
        }
    }

    private static Map<String, Map<String, String>> headers(Fields rules) {
        var headers = new LinkedHashMap<String, Map<String, String>>();
        for (String hosts : rules.names()) {
            var values = new TreeMap<String, String>(String.CASE_INSENSITIVE_ORDER);
            for (Fields rule : rules.objects(hosts)) {
                Fields transform = rule.object("transform");
                transform.map("headers").forEach((name, value) -> values.put(name, references(transform, value)));
                transform.refuseTheRest();
                rule.refuseTheRest();
            }
            headers.put(hosts, values);
        }
        return headers;
    }

    private static String references(Fields transform, String value) {
        return PLACEHOLDER.matcher(value).replaceAll(found -> {
            if (!found.group(1).startsWith("secrets.")) {
                throw transform.invalid("headers", "Firepit doesn't support %s; use a secret".formatted(found.group()));
            }
            String name = found.group(1).substring("secrets.".length()).toLowerCase(Locale.ROOT);
            return Matcher.quoteReplacement("${secret:" + name + "}");
        });
    }
}
