package dev.firepit.rule;

import dev.firepit.error.FirepitException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Predicate;

/** A list of rules, indexed by host so that a look-up costs the same however long it is. */
public final class Rules {
    private static final int MOST = 4096;

    private final List<Rule> all;
    private final Map<Hosts, List<Rule>> byHosts = new HashMap<>();
    private final NavigableSet<Integer> rangeLengths = new TreeSet<>();

    private Rules(List<Rule> rules) {
        all = List.copyOf(new LinkedHashSet<>(rules));
        for (Rule rule : all) {
            byHosts.computeIfAbsent(rule.hosts(), _ -> new ArrayList<>()).add(rule);
            if (rule.hosts() instanceof Hosts.Range range) {
                rangeLengths.add(range.length());
            }
        }
    }

    public static Rules parse(String field, List<String> typed) {
        if (typed.size() > MOST) {
            throw FirepitException.invalid(field, "may hold %d rules at most; join some with *.".formatted(MOST));
        }
        var rules = new ArrayList<Rule>();
        for (String text : typed) {
            rules.add(Rule.parse("%s[%d]".formatted(field, rules.size()), text));
        }
        return new Rules(rules);
    }

    /** For a list in which {@code passthrough} would mean nothing. */
    public static Rules parseWithoutPassthrough(String field, List<String> typed) {
        Rules rules = parse(field, typed);
        for (Rule rule : rules.all) {
            if (rule.passthrough()) {
                throw FirepitException.invalid(
                        field, "passthrough is for allow rules; drop it from '%s'".formatted(rule.text()));
            }
        }
        return rules;
    }

    public Rules and(Rules more) {
        var both = new ArrayList<>(all);
        both.addAll(more.all);
        return new Rules(both);
    }

    public List<Rule> all() {
        return all;
    }

    public List<String> texts() {
        return all.stream().map(Rule::text).toList();
    }

    /** The narrowest rule for this host that passes the test. */
    public Optional<Rule> find(Host host, Predicate<Rule> test) {
        for (Hosts hosts : all.isEmpty() ? List.<Hosts>of() : covering(host)) {
            for (Rule rule : byHosts.getOrDefault(hosts, List.of())) {
                if (test.test(rule)) {
                    return Optional.of(rule);
                }
            }
        }
        return Optional.empty();
    }

    private List<Hosts> covering(Host host) {
        var covering = new ArrayList<Hosts>();
        if (host.isAddress()) {
            int bits = host.bits();
            rangeLengths.descendingSet().forEach(length -> covering.add(Hosts.Range.around(bits, length)));
        } else {
            String name = host.text();
            covering.add(new Hosts.Name(name));
            for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
                covering.add(new Hosts.Below(name.substring(dot + 1)));
            }
        }
        covering.add(new Hosts.Any());
        return covering;
    }
}
