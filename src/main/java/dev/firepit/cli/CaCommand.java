package dev.firepit.cli;

import picocli.CommandLine.Command;

@Command(name = "ca", description = "Prints the certificate of the installation's CA.")
final class CaCommand implements Runnable {
    @Override
    public void run() {
        try (var server = ServerConnection.findOrStart()) {
            Screen.line(server.api().get("/server").path("authority").asText().strip());
        }
    }
}
