package dev.firepit.app.cli.options;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.network.NetworkDocument;
import java.util.List;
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

    public ApiReply<NetworkDocument> add(ApiClient api, String route) {
        return api.changeIfMatch("POST", route + "/add", network.request(), ifMatch(), NetworkDocument.class);
    }

    public ApiReply<NetworkDocument> replace(ApiClient api, String route, boolean dropHeaders) {
        NetworkDocument rules = network.request();
        var request = new NetworkDocument(
                rules.allow(),
                rules.deny(),
                rules.profiles(),
                rules.secrets(),
                dropHeaders ? List.of() : null,
                rules.ask());
        return api.changeIfMatch("PUT", route, request, ifMatch(), NetworkDocument.class);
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
