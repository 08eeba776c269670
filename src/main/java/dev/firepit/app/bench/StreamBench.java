package dev.firepit.app.bench;

import static dev.firepit.app.bench.PlainCopy.BUFFER;
import static dev.firepit.app.bench.PlainCopy.BYTES;
import static dev.firepit.app.bench.PlainCopy.COPY;
import static dev.firepit.app.bench.PlainCopy.SOURCE;
import static dev.firepit.app.bench.PlainCopy.drain;
import static dev.firepit.app.bench.PlainCopy.measure;

import dev.firepit.app.client.ExecEvent;
import dev.firepit.http.api.file.FileDocument;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.Collections;
import java.util.List;

/** A file out, a file in and a command's output, beside {@code cat} on a TCP connection to the same guest. */
final class StreamBench implements Bench.Suite, AutoCloseable {
    private final BenchSandbox sandbox;
    private final PlainCopy plain;
    private final Samples plainOut;
    private final Samples download;
    private final Samples output;
    private final Samples plainIn;
    private final Samples upload;

    StreamBench(BenchServer server, BenchReport report) throws IOException {
        plainOut = report.add("plainDownloadMibPerSecond", "TCP copy from a guest, MiB/s");
        download = report.add(
                "fileDownloadMibPerSecond",
                "  a file through the API, MiB/s",
                BenchTarget.atLeast(plainOut, "plain", 0.85));
        output = report.add(
                "outputMibPerSecond", "  a command's output, MiB/s", BenchTarget.atLeast(plainOut, "plain", 0.85));
        plainIn = report.add("plainUploadMibPerSecond", "TCP copy to a guest, MiB/s");
        upload = report.add(
                "fileUploadMibPerSecond",
                "  a file through the API, MiB/s",
                BenchTarget.atLeast(plainIn, "plain", 0.85));
        server.setPoolSize(0);
        sandbox = server.create();
        plain = new PlainCopy(server, sandbox);
    }

    @Override
    public void round() {
        plain.measureOut(plainOut);
        measure(download, () -> drain(sandbox.api().download(sandbox.route("files?path=" + SOURCE))));
        measureOutput();
        plain.measureIn(plainIn);
        var content = BodyPublishers.fromPublisher(
                BodyPublishers.ofByteArrays(Collections.nCopies((int) (BYTES / BUFFER), plain.block)), BYTES);
        measure(
                upload,
                () -> sandbox.api()
                        .upload("PUT", sandbox.route("files?path=" + COPY), content, FileDocument.class)
                        .document()
                        .size());
        sandbox.run(List.of("rm", COPY));
    }

    private void measureOutput() {
        try (var events = plain.start(List.of("cat", SOURCE))) {
            measure(output, () -> {
                long bytes = 0;
                while (events.next() instanceof ExecEvent.Output piece) {
                    bytes += piece.data().remaining();
                }
                return bytes;
            });
        }
    }

    @Override
    public void close() throws IOException {
        try (plain) {
            sandbox.close();
        }
    }
}
