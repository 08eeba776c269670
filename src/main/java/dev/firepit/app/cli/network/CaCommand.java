package dev.firepit.app.cli.network;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.base.host.HostFiles;
import dev.firepit.http.api.host.ServerResource.ServerDocument;
import java.util.Base64;
import java.util.HexFormat;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code firepit ca} command. */
@Command(name = "ca", description = "Prints the certificate of the installation's CA.")
public final class CaCommand implements Runnable {
    @Option(names = "--fingerprint", description = "Print its SHA-256 fingerprint instead, as openssl does.")
    private boolean fingerprint;

    @Override
    public void run() {
        try (var server = ServerConnection.findOrStart()) {
            String pem = server.api()
                    .get("/server", ServerDocument.class)
                    .document()
                    .authority()
                    .strip();
            Printer.line(fingerprint ? fingerprintOf(pem) : pem);
        }
    }

    private static String fingerprintOf(String pem) {
        byte[] encoded = Base64.getMimeDecoder().decode(pem.replaceAll("-----[A-Z ]+-----", ""));
        return HexFormat.ofDelimiter(":")
                .withUpperCase()
                .formatHex(HostFiles.newSha256().digest(encoded));
    }
}
