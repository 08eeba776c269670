package dev.firepit.base.rule;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import java.net.IDN;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads {@code [passthrough] [METHOD,…] HOST[:PORT,…][/PATH]}. */
final class RuleParser {
    static final String PASSTHROUGH = "passthrough";

    private static final int MAX_LENGTH = 1024;
    private static final String SYNTAX_HINT = "write one such as example.com, *.example.com:443, 203.0.113.0/24,"
            + " 'GET,POST example.com/v1', or * for the public internet";
    private static final Set<String> METHODS = Set.of(
            "GET",
            "HEAD",
            "POST",
            "PUT",
            "PATCH",
            "DELETE",
            "OPTIONS",
            "TRACE",
            "QUERY",
            "PROPFIND",
            "PROPPATCH",
            "MKCOL",
            "COPY",
            "MOVE",
            "LOCK",
            "UNLOCK",
            "REPORT",
            "SEARCH",
            "PURGE");
    private static final Pattern SCHEME = Pattern.compile("(?i)(https?|wss?)://");
    private static final Pattern TARGET = Pattern.compile("(?<host>[^:/]+)(?<length>)(:(?<ports>[^/]*))?(?<path>/.*)?");
    private static final Pattern RANGE_TARGET =
            Pattern.compile("(?<host>[\\d.]+)(?<length>/\\d+)(:(?<ports>[^/]*))?(?<path>/.*)?");

    /** The two standards for international names map these to different sites. */
    private static final Pattern IDNA_DEVIATIONS = Pattern.compile("[\\u00df\\u1e9e\\u03c2\\u200c\\u200d]");

    private final String field;
    private final String typed;

    RuleParser(String field, String typed) {
        this.field = field;
        this.typed = typed;
    }

    Rule parse() {
        if (typed.length() > MAX_LENGTH) {
            throw FirepitException.invalid(field, "a rule may have %d characters at most".formatted(MAX_LENGTH));
        }
        String normalized = typed.replaceAll("[\\s\\h\\ufeff]+", " ").replaceAll(" ?, ?", ",");
        var words = new ArrayList<>(List.of(normalized.strip().split(" ", -1)));
        Matcher target = target(words.removeLast());
        boolean passthrough = words.removeIf(PASSTHROUGH::equalsIgnoreCase);
        var rule = new Rule(
                hosts(target.group("host"), target.group("length") == null ? "" : target.group("length")),
                target.group("ports") == null ? List.of() : ports(target.group("ports")),
                methods(words),
                target.group("path") == null ? "" : path(target.group("path")),
                passthrough);
        if (passthrough && rule.isForRequests()) {
            throw refuse("the gateway sees no method or path in what it passes through; drop those, or passthrough");
        }
        // The canonical form is what is stored, so it must be short enough to be parsed again.
        if (rule.text().length() > MAX_LENGTH) {
            throw FirepitException.invalid(
                    field, "a rule may have %d characters at most, once written in ASCII".formatted(MAX_LENGTH));
        }
        return rule;
    }

    private Matcher target(String word) {
        Matcher scheme = SCHEME.matcher(word);
        boolean isUrl = scheme.lookingAt();
        String rest = isUrl ? word.substring(scheme.end()) : word;
        if (rest.contains("://")) {
            throw refuse("only http, https, ws and wss URLs are understood; write HOST:PORT");
        }
        if (rest.matches("(\\[|[^/]*:[^/]*:).*")) {
            throw refuse("sandboxes have no IPv6, and a rule has one colon; " + SYNTAX_HINT);
        }
        if (rest.contains("?") || rest.contains("#")) {
            throw refuse("a rule has no query or fragment; end it at the path");
        }
        Matcher range = RANGE_TARGET.matcher(rest);
        if (!isUrl && range.matches()) {
            return range;
        }
        Matcher target = TARGET.matcher(rest);
        if (!target.matches()) {
            throw refuse("it names no host; " + SYNTAX_HINT);
        }
        return target;
    }

    private HostPattern hosts(String spelling, String length) {
        if (spelling.equals("*")) {
            return new HostPattern.Any();
        }
        boolean below = spelling.startsWith("*.");
        HostName host = HostName.parse(ascii(below ? spelling.substring(2) : spelling))
                .filter(parsed -> !(below && parsed.isAddress()))
                .orElseThrow(this::noHost);
        if (!host.isAddress()) {
            return below ? new HostPattern.Subdomains(host.text()) : new HostPattern.Name(host.text());
        }
        if (!length.matches("|/([12]?\\d|3[012])")) {
            throw refuse("a range's length is from 0 to 32");
        }
        var range =
                HostPattern.Range.around(host.bits(), length.isEmpty() ? 32 : Integer.parseInt(length.substring(1)));
        if (range.first() != host.bits()) {
            throw refuse("that isn't the range's first address; write %s, or %s alone".formatted(range.text(), host));
        }
        return range;
    }

    private String ascii(String name) {
        if (IDNA_DEVIATIONS.matcher(name).find()) {
            throw refuse("programs disagree on how to spell this name in ASCII; write its xn-- form");
        }
        try {
            return IDN.toASCII(name, IDN.ALLOW_UNASSIGNED);
        } catch (IllegalArgumentException e) {
            throw noHost();
        }
    }

    private List<Rule.Ports> ports(String list) {
        var ranges = new ArrayList<Rule.Ports>();
        for (String item : list.split(",", -1)) {
            String[] ends = item.matches("\\d{1,5}(-\\d{1,5})?") ? item.split("-", -1) : new String[] {"0"};
            var range = new Rule.Ports(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]));
            if (range.first() < 1 || range.last() > 65535 || range.first() > range.last()) {
                throw refuse("ports are from 1 to 65535, written as 443, 80,443 or 8000-8999");
            }
            ranges.add(range);
        }
        return List.copyOf(ranges);
    }

    private List<String> methods(List<String> words) {
        var methods = new TreeSet<String>();
        for (String word : words) {
            for (String method : word.toUpperCase(Locale.ROOT).split(",", -1)) {
                if (!METHODS.contains(method)) {
                    throw refuse("'%s' is no HTTP method, and a rule names one host".formatted(word));
                }
                methods.add(method);
            }
        }
        return List.copyOf(methods);
    }

    private String path(String spelling) {
        String prefix = spelling.replaceFirst("/+\\**$", "");
        var escaped = new StringBuilder();
        for (byte unit : prefix.getBytes(UTF_8)) {
            escaped.append(unit < 0 ? "%%%02X".formatted(unit) : Character.toString(unit));
        }
        if (prefix.contains("*") || prefix.contains("//") || new RequestPath(escaped.toString()).isAmbiguous()) {
            throw refuse("a path is a plain prefix, such as /v1/files, with no *, // or dot segment");
        }
        String clean = RequestPath.strict(escaped.toString());
        if (!UTF_8.newEncoder().canEncode(prefix) || !RequestPath.strict(clean).equals(clean)) {
            throw refuse("its path has a broken escape or character; write a percent sign as %25");
        }
        return clean;
    }

    private FirepitException noHost() {
        return refuse("its host is no name or IPv4 address; " + SYNTAX_HINT);
    }

    private FirepitException refuse(String problem) {
        return FirepitException.invalid(field, "can't read the rule '%s': %s".formatted(typed, problem));
    }
}
