package dev.firepit.app.cli.exec;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.Reply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.network.EgressDocument;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.stream.Collectors;

/** Tells the user, as {@code run} ends, what its sandbox was refused and how to admit it. */
final class RefusedHostsReport {
    private static final int MOST_RULES = 20;
    private static final int MOST_REASONS = 5;

    private RefusedHostsReport() {}

    static void report(ApiClient api, String id) {
        try {
            notes(
                            Reply.documents(api.getAll(
                                    route("/sandboxes/%s/egress?decision=refused&limit=1000", id),
                                    EgressDocument.class)),
                            id)
                    .forEach(Printer::note);
        } catch (FirepitException e) {
            // A sandbox that tried nothing has left no log, and a server that is away has been reported.
        }
    }

    private static List<String> notes(List<EgressDocument> refusals, String id) {
        var hosts = new LinkedHashSet<String>();
        var rules = new LinkedHashSet<String>();
        var streamRules = new HashSet<String>();
        var reasons = new LinkedHashSet<String>();
        for (EgressDocument line : refusals) {
            if (line.wouldAllow() != null) {
                hosts.add(line.host());
                rules.add(line.wouldAllow());
                if (line.method() == null) {
                    streamRules.add(line.wouldAllow());
                }
            } else {
                reasons.add("refused: " + requireNonNullElse(line.detail(), ""));
            }
        }
        // A rule for the whole host covers requests to its ports, but no other streams.
        rules.removeIf(rule ->
                rule.contains(":") && !streamRules.contains(rule) && rules.contains(rule.replaceFirst(":.*", "")));
        var notes = new ArrayList<>(reasons.stream().limit(MOST_REASONS).toList());
        if (!rules.isEmpty()) {
            notes.add("the sandbox wasn't allowed to reach %s; to admit that, run again with %s"
                    .formatted(
                            hosts.stream().limit(MOST_RULES).collect(Collectors.joining(", ")),
                            rules.stream()
                                    .limit(MOST_RULES)
                                    .map(rule -> rule.contains(" ") ? "--allow '" + rule + "'" : "--allow " + rule)
                                    .collect(Collectors.joining(" "))));
        }
        if (rules.size() > MOST_RULES || reasons.size() > MOST_REASONS) {
            notes.add("`%s` shows the rest".formatted(Hint.command("network log --refused " + id)));
        }
        return notes;
    }
}
