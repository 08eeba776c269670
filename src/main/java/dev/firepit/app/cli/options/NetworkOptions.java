package dev.firepit.app.cli.options;

import dev.firepit.http.api.network.NetworkDocument;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The options that make up a network policy. The rules are sent as typed, and the server parses them. */
public final class NetworkOptions {
    @Option(
            names = "--allow",
            paramLabel = "RULE",
            description = "Let it reach this: example.com for HTTP and HTTPS, example.com:22 for other TCP,"
                    + " '*.example.com', 203.0.113.0/24, 'GET example.com/v1', or '*' for the public internet."
                    + " Repeatable.")
    List<String> allow = new ArrayList<>();

    @Option(
            names = "--ask",
            paramLabel = "RULE",
            description = "Hold these HTTP requests until a person answers with `firepit approvals`. Repeatable.")
    List<String> ask = new ArrayList<>();

    @Option(names = "--deny", paramLabel = "RULE", description = "Refuse this, whatever allows it. Repeatable.")
    List<String> deny = new ArrayList<>();

    @Option(
            names = "--profile",
            paramLabel = "NAME",
            description = "Add the rules of an operator's profile. Repeatable.")
    List<String> profiles = new ArrayList<>();

    @Option(names = "--secret", paramLabel = "NAME", description = "Let its requests carry this secret. Repeatable.")
    List<String> secrets = new ArrayList<>();

    public NetworkDocument request() {
        return new NetworkDocument(allow, deny, profiles, secrets, null, ask.isEmpty() ? null : ask);
    }

    /** Like {@link #request}, but allows the public internet if no rule or profile allows anything. */
    public NetworkDocument requestAllowingInternetByDefault() {
        return allow.isEmpty() && ask.isEmpty() && profiles.isEmpty()
                ? new NetworkDocument(List.of("*"), deny, profiles, secrets, null, null)
                : request();
    }

    public boolean isEmpty() {
        return Stream.of(allow, ask, deny, profiles, secrets).allMatch(List::isEmpty);
    }
}
