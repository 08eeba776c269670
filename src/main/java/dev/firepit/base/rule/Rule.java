package dev.firepit.base.rule;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** One network rule. Empty ports, empty methods or an empty path match any port, method or path. */
public record Rule(HostPattern hosts, List<Ports> ports, List<String> methods, String path, boolean passthrough) {
    record Ports(int first, int last) {
        String text() {
            return first == last ? String.valueOf(first) : first + "-" + last;
        }
    }

    /** Parses a rule as a user types it, or refuses it as an error in {@code field}. */
    public static Rule parse(String field, String typed) {
        return new RuleParser(field, typed).parse();
    }

    public boolean isForAnyHost() {
        return hosts instanceof HostPattern.Any;
    }

    /** Whether it has methods or a path, which can be checked only in HTTP requests. */
    public boolean isForRequests() {
        return !methods.isEmpty() || !path.isEmpty();
    }

    /** Whether it is {@code *}, with no methods or path. Such an allow rule gives way to ask rules. */
    public boolean isCatchAll() {
        return isForAnyHost() && !isForRequests();
    }

    /** Whether this rule matches every HTTP request that the other does. */
    public boolean covers(Rule other) {
        return hosts.covers(other.hosts)
                && (ports.isEmpty()
                        || (!other.ports.isEmpty() && other.ports.stream().allMatch(this::hasPorts)))
                && (methods.isEmpty() || (!other.methods.isEmpty() && methods.containsAll(other.methods)))
                && (path.isEmpty() || new RequestPath(other.path).isSurelyUnder(path));
    }

    private boolean hasPorts(Ports wanted) {
        return ports.stream().anyMatch(range -> range.first <= wanted.first && wanted.last <= range.last);
    }

    /** Whether it gives a name or a {@code *.suffix}, with neither a port nor {@code passthrough}. */
    public boolean isForNameWithoutPort() {
        return (hosts instanceof HostPattern.Name || hosts instanceof HostPattern.Subdomains)
                && ports.isEmpty()
                && !passthrough;
    }

    /** Evaluates this as an allow rule for the attempt's host, and returns whether it certainly matches the attempt. */
    public boolean allows(ConnectionAttempt attempt) {
        if (!hasPort(attempt.port())) {
            return false;
        }
        RequestPath requestPath = attempt.path();
        if (requestPath == null) {
            return attempt.kind() == ConnectionAttempt.Kind.CONTACT || !isForRequests();
        }
        return (methods.isEmpty() || methods.containsAll(attempt.methods()))
                && (path.isEmpty() || requestPath.isSurelyUnder(path));
    }

    /** Evaluates this as a deny rule for the attempt's host, and returns whether it might match the attempt. */
    public boolean denies(ConnectionAttempt attempt) {
        if (attempt.port() == 0 ? !ports.isEmpty() : !hasPort(attempt.port())) {
            return false;
        }
        RequestPath requestPath = attempt.path();
        if (requestPath != null) {
            return (methods.isEmpty() || attempt.methods().stream().anyMatch(methods::contains))
                    && (path.isEmpty() || requestPath.isPossiblyUnder(path));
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

    /** Returns the canonical form, which parses as the same rule. */
    public String text() {
        var text = new StringBuilder(passthrough ? RuleParser.PASSTHROUGH + " " : "");
        text.append(methods.isEmpty() ? "" : String.join(",", methods) + " ").append(hosts.text());
        if (!ports.isEmpty()) {
            text.append(':').append(ports.stream().map(Ports::text).collect(joining(",")));
        } else if (hosts instanceof HostPattern.Range range && range.length() == 32 && path.matches("/\\d.*")) {
            // Without this, the path would be parsed as a range's prefix length.
            text.append("/32");
        }
        return text.append(path).toString();
    }
}
