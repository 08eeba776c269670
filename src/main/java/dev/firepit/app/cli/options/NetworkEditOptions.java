package dev.firepit.app.cli.options;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiClient.Versioned;
import dev.firepit.base.error.FirepitException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of a command that changes a sandbox's or a key's network policy. */
public final class NetworkEditOptions {
    @Mixin
    NetworkOptions network = new NetworkOptions();

    @Option(
            names = "--if-match",
            paramLabel = "VERSION",
            description = "Fail unless the policy still has this version, which `show --json` prints.")
    @Nullable
    String version;

    public Versioned add(ApiClient api, String route) {
        return api.changeVersioned("POST", route + "/add", network.request(), ifMatch());
    }

    public Versioned replace(ApiClient api, String route, boolean dropHeaders) {
        ObjectNode request = network.request();
        if (dropHeaders) {
            request.putArray("headers");
        }
        return api.changeVersioned("PUT", route, request, ifMatch());
    }

    private Optional<String> ifMatch() {
        Optional<String> bare =
                Optional.ofNullable(version).map(typed -> typed.strip().replace("\"", ""));
        if (bare.isPresent() && !bare.get().matches("\\p{Alnum}+")) {
            throw FirepitException.invalid("--if-match", "give the policy's version, as `show --json` prints it");
        }
        return bare;
    }
}
