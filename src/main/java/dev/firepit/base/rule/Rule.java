package dev.firepit.base.rule;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** One rule. No ports, no methods or an empty path means any. */
public record Rule(HostPattern hosts, List<Ports> ports, List<String> methods, String path, boolean passthrough) {
    record Ports(int first, int last) {
        String text() {
            return first == last ? String.valueOf(first) : first + "-" + last;
        }
    }

    /** Reads a rule as people type it, or refuses it as a fault in {@code field}. */
    public static Rule parse(String field, String typed) {
        return new RuleParser(field, typed).parse();
    }

    public boolean isForAnyHost() {
        return hosts instanceof HostPattern.Any;
    }

    /** Whether it needs to see requests. */
    public boolean isForRequests() {
        return !methods.isEmpty() || !path.isEmpty();
    }

    /** Whether it gives a name or a {@code *.suffix}, with neither a port nor {@code passthrough}. */
    public boolean isForNameWithoutPort() {
        return (hosts instanceof HostPattern.Name || hosts instanceof HostPattern.Below)
                && ports.isEmpty()
                && !passthrough;
    }

    /** As an allow rule for the attempt's host: whether it surely covers the attempt. */
    public boolean admits(ConnectionAttempt attempt) {
        if (!hasPort(attempt.port())) {
            return false;
        }
        RequestPath asked = attempt.path();
        if (asked == null) {
            return attempt.kind() == ConnectionAttempt.Kind.CONTACT || !isForRequests();
        }
        return (methods.isEmpty() || methods.containsAll(attempt.methods()))
                && (path.isEmpty() || asked.isSurelyUnder(path));
    }

    /** As a deny rule for the attempt's host: whether it possibly covers the attempt. */
    public boolean forbids(ConnectionAttempt attempt) {
        if (attempt.port() == 0 ? !ports.isEmpty() : !hasPort(attempt.port())) {
            return false;
        }
        RequestPath asked = attempt.path();
        if (asked != null) {
            return (methods.isEmpty() || attempt.methods().stream().anyMatch(methods::contains))
                    && (path.isEmpty() || asked.isPossiblyUnder(path));
        }
        return !isForRequests()
                || switch (attempt.kind()) {
                    case CONTACT -> false;
                    case UDP -> attempt.isOnWebPort();
                    // A guest can make requests look like another protocol.
                    case TCP, TLS, HTTP -> true;
                };
    }

    public boolean hasPort(int port) {
        return port == 0
                || ports.isEmpty()
                || ports.stream().anyMatch(range -> range.first <= port && port <= range.last);
    }

    /** The clean form, which reads back as the same rule. */
    public String text() {
        var text = new StringBuilder(passthrough ? RuleParser.PASSTHROUGH + " " : "");
        text.append(methods.isEmpty() ? "" : String.join(",", methods) + " ").append(hosts.text());
        if (!ports.isEmpty()) {
            text.append(':').append(ports.stream().map(Ports::text).collect(joining(",")));
        } else if (hosts instanceof HostPattern.Range range && range.length() == 32 && path.matches("/\\d.*")) {
            // Or the path would read as a range's length.
            text.append("/32");
        }
        return text.append(path).toString();
    }
}
