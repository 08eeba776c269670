package dev.firepit.app.server;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Tests a server that has the operator's certificate and key in PEM files. */
@ExtendWith(Lab.class)
@Tag("heavy")
class TlsFilesIT {
    @TempDir
    Path folder;

    private void certify(String name, String keyKind) {
        CommandResult.of("sh", "-ec", """
                cd "$0"; openssl $2 >$1.key
                openssl req -x509 -key $1.key -subj /CN=$1 -addext subjectAltName=IP:127.0.0.1 -out $1.pem""", folder.toString(), name, keyKind).succeeded();
    }

    private void install(String file, String as) throws IOException {
        Files.writeString(
                folder.resolve(as),
                "\ufeff" + Files.readString(folder.resolve(file)).replace("\n", "\r\n"));
    }

    private boolean shows(LabServer server, String name) {
        String health = "https://127.0.0.1:%d/health".formatted(server.url().getPort());
        return CommandResult.of(
                                "curl",
                                "-sf",
                                "--cacert",
                                folder.resolve(name + ".pem").toString(),
                                health)
                        .exitCode()
                == 0;
    }

    @Test
    void aRenewalIsPickedUpOnceBothFilesAgreeAndPlainHttpCanBeRefused(SpareServer spare, Internet internet)
            throws IOException {
        certify("first", "genrsa -traditional");
        certify("second", "ecparam -genkey -name prime256v1");
        install("first.pem", "chain");
        install("first.key", "key");
        LabServer server = spare.server();
        var settings = Map.of(
                "FIREPIT_TLS_CERTIFICATE_FILE", folder.resolve("chain").toString(),
                "FIREPIT_TLS_KEY_FILE", folder.resolve("key").toString(),
                "FIREPIT_TLS_REQUIRED", "true");
        try {
            settings.forEach(server::set);
            server.restart();
            assertThat(shows(server, "first")).isTrue();
            assertThat(CommandResult.of("curl", "-s", "--interface", Internet.HOST, server.url() + "/health")
                            .stdout())
                    .contains("takes no plain HTTP");

            install("second.pem", "chain");
            eventually().until(() -> server.log().contains("isn't the key of the first certificate"));
            assertThat(shows(server, "first")).isTrue();
            install("second.key", "key");
            eventually().until(() -> shows(server, "second"));
        } finally {
            settings.keySet().forEach(name -> server.set(name, ""));
            server.stop();
        }
    }
}
