package dev.firepit.app.cli.integration;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.connection.Endpoint;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.LocalFileError;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.http.api.host.ServerResource.ServerDocument;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code firepit e2b} command and its subcommands. */
@Command(name = "e2b", description = "Points E2B's clients at this server.", subcommands = E2bCommand.Env.class)
public final class E2bCommand {
    @Command(
            name = "env",
            description = "Prints the variables that E2B's clients need; use it as eval \"$(firepit e2b env)\".")
    static final class Env implements Runnable {
        @Option(names = "--json", description = "Print them as a JSON object.")
        boolean json;

        @Override
        public void run() {
            if (Settings.load().client().tenant().isPresent()) {
                throw new FirepitException(
                        BAD_SETTING,
                        "E2B's clients can't act for another tenant;"
                                + " unset FIREPIT_TENANT, and set FIREPIT_API_KEY to a key of that tenant's own");
            }
            try (var server = ServerConnection.findOrStart()) {
                ObjectNode variables = variables(
                        server.endpoint(),
                        server.api().get("/server", ServerDocument.class).document());
                if (json) {
                    Printer.line(variables.toPrettyString());
                } else {
                    variables.forEachEntry((name, value) -> Printer.line(
                            "export %s='%s'".formatted(name, value.asText().replace("'", "'\\''"))));
                }
            }
        }
    }

    private static ObjectNode variables(Endpoint endpoint, ServerDocument server) {
        String url = endpoint.url().toString().replaceAll("/+$", "");
        // If any of these URLs were missing, a client would go to E2B's own hosts.
        ObjectNode variables = JsonNodeFactory.instance
                .objectNode()
                .put("E2B_API_KEY", endpoint.apiKey())
                .put("E2B_API_URL", url)
                .put("E2B_SANDBOX_URL", url)
                .put("E2B_VOLUME_API_URL", url)
                .put("E2B_DOMAIN", server.domain());
        if (server.usesAuthority()) {
            String authority = server.authority();
            String systemRoots = Certificates.systemAuthorities().stream()
                    .map(Certificates::pem)
                    .collect(Collectors.joining());
            String bundle = savePem("bundle", systemRoots + authority);
            variables
                    .put("NODE_EXTRA_CA_CERTS", savePem("ca", authority))
                    .put("SSL_CERT_FILE", bundle)
                    .put("REQUESTS_CA_BUNDLE", bundle)
                    .put("CURL_CA_BUNDLE", bundle);
        }
        return variables;
    }

    /** Names the file by its content, so that shells which point at different servers don't disturb each other. */
    private static String savePem(String kind, String pem) {
        byte[] bytes = pem.getBytes(US_ASCII);
        String home = requireNonNullElse(System.getenv("HOME"), System.getProperty("user.home"));
        Path folder = Path.of(System.getenv().getOrDefault("XDG_CONFIG_HOME", home + "/.config"), "firepit")
                .toAbsolutePath();
        Path file = folder.resolve(
                "%s-%s.pem".formatted(kind, HostFiles.sha256(bytes).substring(0, 12)));
        try {
            Files.createDirectories(folder);
            if (!Files.exists(file) || Files.size(file) != bytes.length) {
                Files.write(file, bytes);
            }
            return file.toString();
        } catch (IOException e) {
            throw LocalFileError.couldNot("save the CA's certificate", e);
        }
    }
}
