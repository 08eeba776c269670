package dev.firepit.cli;

import dev.firepit.client.ApiClient;
import dev.firepit.secret.Certificates;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import java.net.URI;
import java.security.cert.X509Certificate;
import java.util.List;

/** Where a server is, and the key for it. */
record Endpoint(URI url, String apiKey) {
    ApiClient connect(Settings settings) {
        var api = new ApiClient(url, apiKey, () -> {
            if (settings.optional(Setting.CA_FILE).isEmpty()) {
                return Certificates.ofThisMachine();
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
