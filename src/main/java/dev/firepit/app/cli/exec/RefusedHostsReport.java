package dev.firepit.app.cli.exec;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.network.EgressDocument;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.stream.Collectors;

/** Tells the user, as {@code run} ends, which hosts its sandbox was refused and which options would allow them. */
final class RefusedHostsReport {
    private static final int MAX_RULES = 20;
    private static final int MAX_REASONS = 5;

    private RefusedHostsReport() {}

    static void report(ApiClient api, String id) {
        try {
            notes(
                            ApiReply.documents(api.getAll(
                                    route("/sandboxes/%s/egress?decision=refused&limit=1000", id),
                                    EgressDocument.class)),
                            id)
                    .forEach(Printer::note);
        } catch (FirepitException e) {
            // A sandbox that made no connection has no log, and an unreachable server has been reported already.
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
        // A rule for the whole host covers HTTP requests to any of its ports, but no other TCP connections.
        rules.removeIf(rule ->
                rule.contains(":") && !streamRules.contains(rule) && rules.contains(rule.replaceFirst(":.*", "")));
        var notes = new ArrayList<>(reasons.stream().limit(MAX_REASONS).toList());
        if (!rules.isEmpty()) {
            notes.add("the sandbox wasn't allowed to reach %s; to admit that, run again with %s"
                    .formatted(
                            hosts.stream().limit(MAX_RULES).collect(Collectors.joining(", ")),
                            rules.stream()
                                    .limit(MAX_RULES)
                                    .map(rule -> rule.contains(" ") ? "--allow '" + rule + "'" : "--allow " + rule)
                                    .collect(Collectors.joining(" "))));
        }
        if (rules.size() > MAX_RULES || reasons.size() > MAX_REASONS) {
            notes.add("`%s` shows the rest".formatted(Hint.command("network log --refused " + id)));
        }
        return notes;
    }
}
