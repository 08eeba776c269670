package dev.firepit.app.cli.connection;

import dev.firepit.app.client.ApiClient;
import dev.firepit.base.settings.Setting;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.secret.Certificates;
import java.net.URI;
import java.security.cert.X509Certificate;
import java.util.List;

/** Where a server is, and the key for it. */
public record Endpoint(URI url, String apiKey) {
    ApiClient connect(Settings settings) {
        var api = new ApiClient(url, apiKey, () -> {
            if (settings.optional(Setting.CA_FILE).isEmpty()) {
                return Certificates.systemAuthorities();
            }
            List<X509Certificate> given = Certificates.readFile(settings.path(Setting.CA_FILE));
            if (given.isEmpty()) {
                throw settings.refuse(Setting.CA_FILE, "a readable file of PEM certificates");
            }
            return given;
        });
        return settings.optional(Setting.TENANT).map(api::actingFor).orElse(api);
    }
}
