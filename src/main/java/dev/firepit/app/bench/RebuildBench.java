package dev.firepit.app.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.app.client.ApiClient;
import dev.firepit.http.api.template.UploadResource.UploadDocument;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;

/** Builds a C program whose object files are in a cache mount, and again after each edit of one source file. */
final class RebuildBench {
    private static final int FILES = 100;
    private static final int FUNCTIONS_PER_FILE = 12;

    /** Each rebuild boots two VMs, so a few are enough. */
    private static final int MAX_ROUNDS = 3;

    private static final String DOCKERFILE = """
            FROM base
            WORKDIR /src
            COPY . .
            RUN --mount=type=cache,target=/objects make --silent && ./program
            """;
    private static final String MAKEFILE = """
            program: $(patsubst %.c,/objects/%.o,$(wildcard *.c))
            \tgcc -o $@ $^
            /objects/%.o: %.c
            \tgcc -O2 -c -o $@ $<
            """;

    private final ApiClient api;
    private final BenchReport report;

    RebuildBench(ApiClient api, BenchReport report) {
        this.api = api;
        this.report = report;
    }

    void run(int rounds) throws IOException {
        Samples first = report.add("compileBuildMs", "First build that compiles 100 C files, ms");
        Samples again = report.add(
                "editedRebuildMs",
                "Rebuild after one edit, with a cache mount, ms",
                BenchTarget.atMost(first, "the first", 0.2));
        for (int edit = 0; edit <= Math.min(rounds, MAX_ROUNDS); edit++) {
            var context = BodyPublishers.ofByteArray(project(edit));
            (edit == 0 ? first : again).timeRun(() -> {
                String upload = api.upload("POST", "/uploads", context, UploadDocument.class)
                        .document()
                        .id();
                BenchBuild.ofDockerfile(api, "bench-program", DOCKERFILE, upload);
            });
        }
    }

    private static byte[] project(int edit) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var tar = new TarArchiveOutputStream(bytes)) {
            add(tar, "Makefile", MAKEFILE, Instant.EPOCH);
            // A tar's times are whole seconds, and make must see the edit as later than the last build.
            Instant edited = edit == 0 ? Instant.EPOCH : Instant.now().plusSeconds(1);
            add(tar, "main.c", "int main(void) { return %1$d - %1$d; }\n".formatted(edit) + functions(0), edited);
            for (int file = 1; file < FILES; file++) {
                add(tar, "part%d.c".formatted(file), functions(file), Instant.EPOCH);
            }
        }
        return bytes.toByteArray();
    }

    private static String functions(int file) {
        return IntStream.range(0, FUNCTIONS_PER_FILE)
                .mapToObj(number -> function(file, number))
                .collect(Collectors.joining("", "#include <stdio.h>\n#include <stdlib.h>\n", ""));
    }

    private static void add(TarArchiveOutputStream tar, String name, String text, Instant time) throws IOException {
        byte[] content = text.getBytes(UTF_8);
        var entry = new TarArchiveEntry(name);
        entry.setSize(content.length);
        entry.setModTime(FileTime.from(Instant.ofEpochSecond(time.getEpochSecond())));
        tar.putArchiveEntry(entry);
        tar.write(content);
        tar.closeArchiveEntry();
    }

    private static String function(int file, int number) {
        return """
                double measure_%1$d_%2$d(const double *values, size_t count) {
                    double sum = 0, largest = 0;
                    for (size_t i = 0; i < count; i++) {
                        sum += values[i] * %2$d;
                        if (values[i] > largest) largest = values[i];
                    }
                    printf("%%f\\n", largest);
                    return sum / (count + %1$d);
                }
                """.formatted(file, number);
    }
}
