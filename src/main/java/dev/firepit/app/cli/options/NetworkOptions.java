package dev.firepit.app.cli.options;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.client.ApiClient;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The options that make up a network policy. The server reads the rules. */
public final class NetworkOptions {
    @Option(
            names = "--allow",
            paramLabel = "RULE",
            description = "Let it reach this: example.com for HTTP and HTTPS, example.com:22 for other TCP,"
                    + " '*.example.com', 203.0.113.0/24, 'GET example.com/v1', or '*' for the public internet."
                    + " Repeatable.")
    public List<String> allow = new ArrayList<>();

    @Option(names = "--deny", paramLabel = "RULE", description = "Refuse this, whatever allows it. Repeatable.")
    List<String> deny = new ArrayList<>();

    @Option(
            names = "--profile",
            paramLabel = "NAME",
            description = "Add the rules of an operator's profile. Repeatable.")
    public List<String> profiles = new ArrayList<>();

    @Option(names = "--secret", paramLabel = "NAME", description = "Let its requests carry this secret. Repeatable.")
    List<String> secrets = new ArrayList<>();

    public ObjectNode request() {
        var request = ApiClient.object();
        allow.forEach(request.putArray("allow")::add);
        deny.forEach(request.putArray("deny")::add);
        profiles.forEach(request.putArray("profiles")::add);
        secrets.forEach(request.putArray("secrets")::add);
        return request;
    }
}
