package dev.firepit.app.cli.connection;

import dev.firepit.app.client.ApiClient;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.secret.Certificates;
import java.net.URI;
import java.security.cert.X509Certificate;
import java.util.List;

/** Where a server is, and the key for it. */
public record Endpoint(URI url, String apiKey) {
    ApiClient connect(Settings settings) {
        var api = new ApiClient(url, apiKey, () -> {
            if (settings.client().caFile().isEmpty()) {
                return Certificates.systemAuthorities();
            }
            List<X509Certificate> given =
                    Certificates.readFile(settings.client().caFile().orElseThrow());
            if (given.isEmpty()) {
                throw settings.refuse("ca-file", "a readable file of PEM certificates");
            }
            return given;
        });
        return settings.client().tenant().map(api::actingFor).orElse(api);
    }
}
