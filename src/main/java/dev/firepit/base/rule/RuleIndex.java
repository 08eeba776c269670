package dev.firepit.base.rule;

import dev.firepit.base.error.FirepitException;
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
public final class RuleIndex {
    private static final int MAX_RULES = 4096;

    private final List<Rule> all;
    private final Map<HostPattern, List<Rule>> byHosts = new HashMap<>();
    private final NavigableSet<Integer> rangeLengths = new TreeSet<>();

    private RuleIndex(List<Rule> rules) {
        all = List.copyOf(new LinkedHashSet<>(rules));
        for (Rule rule : all) {
            byHosts.computeIfAbsent(rule.hosts(), _ -> new ArrayList<>()).add(rule);
            if (rule.hosts() instanceof HostPattern.Range range) {
                rangeLengths.add(range.length());
            }
        }
    }

    public static RuleIndex parse(String field, List<String> typed) {
        if (typed.size() > MAX_RULES) {
            throw FirepitException.invalid(field, "may hold %d rules at most; join some with *.".formatted(MAX_RULES));
        }
        var rules = new ArrayList<Rule>();
        for (String text : typed) {
            rules.add(Rule.parse("%s[%d]".formatted(field, rules.size()), text));
        }
        return new RuleIndex(rules);
    }

    /** Parses a list in which {@code passthrough} has no meaning, and refuses a rule that uses it. */
    public static RuleIndex parseWithoutPassthrough(String field, List<String> typed) {
        RuleIndex rules = parse(field, typed);
        for (Rule rule : rules.all) {
            if (rule.passthrough()) {
                throw FirepitException.invalid(
                        field, "passthrough is for allow rules; drop it from '%s'".formatted(rule.text()));
            }
        }
        return rules;
    }

    public RuleIndex and(RuleIndex more) {
        var both = new ArrayList<>(all);
        both.addAll(more.all);
        return new RuleIndex(both);
    }

    public RuleIndex without(Predicate<Rule> unwanted) {
        return new RuleIndex(all.stream().filter(unwanted.negate()).toList());
    }

    /** A rule that matches every HTTP request that the given one does. */
    public Optional<Rule> findCovering(Rule covered) {
        return all.stream().filter(rule -> rule.covers(covered)).findFirst();
    }

    public List<Rule> all() {
        return all;
    }

    public List<String> texts() {
        return all.stream().map(Rule::text).toList();
    }

    /** The narrowest rule for this host that passes the test. */
    public Optional<Rule> find(HostName host, Predicate<Rule> test) {
        for (HostPattern hosts : all.isEmpty() ? List.<HostPattern>of() : covering(host)) {
            for (Rule rule : byHosts.getOrDefault(hosts, List.of())) {
                if (test.test(rule)) {
                    return Optional.of(rule);
                }
            }
        }
        return Optional.empty();
    }

    private List<HostPattern> covering(HostName host) {
        var covering = new ArrayList<HostPattern>();
        if (host.isAddress()) {
            int bits = host.bits();
            rangeLengths.descendingSet().forEach(length -> covering.add(HostPattern.Range.around(bits, length)));
        } else {
            String name = host.text();
            covering.add(new HostPattern.Name(name));
            for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
                covering.add(new HostPattern.Subdomains(name.substring(dot + 1)));
            }
        }
        covering.add(new HostPattern.Any());
        return covering;
    }
}
