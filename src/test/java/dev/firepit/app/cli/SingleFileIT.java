package dev.firepit.app.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The native binary needs no file beside it, no folder that allows programs to run, and no library of a JDK. */
class SingleFileIT {
    /** Prints the command's output, and then each file that the server has mapped as code. */
    private static final String SCRIPT = """
            exec unshare --mount bash -eus "$0" <<'END'
            mount -t tmpfs tmpfs /srv
            cp "$1" /srv/firepit
            for folder in /tmp /var/tmp /dev/shm; do
                mount --rbind "$folder" "$folder"
                mount -o remount,bind,noexec "$folder"
            done
            cd /
            trap '/srv/firepit down >&2' EXIT
            /srv/firepit run -- python3 -c 'print(6*7)' </dev/null
            server=$(grep -oP '"pid":\\s*\\K\\d+' "$FIREPIT_DATA_DIR/server.json")
            awk '$2 ~ /x/ && $6 ~ /^\\// { print $6 }' "/proc/$server/maps" | sort -u
            END
            """;

    /** The C library's own files, and zlib, which GraalVM links and every Debian has. */
    private static final String SYSTEM_LIBRARY =
            "(/usr)?/lib/x86_64-linux-gnu/(ld-linux-x86-64|lib(c|dl|m|pthread|rt|z|nss_\\w+|cap))\\.so[.\\d]*";

    private static boolean isNative() throws IOException {
        try (var binary = Files.newInputStream(Path.of(LabServer.binary()))) {
            return new String(binary.readNBytes(4), ISO_8859_1).equals("\u007fELF");
        }
    }

    @Test
    void copiedAloneItRunsTheReadmesCommandWithANoexecTmp() throws IOException {
        assumeTrue(isNative(), "needs the native binary");
        try (var server = LabServer.unstarted(Map.of("FIREPIT_POOL_MAX", "0"))) {
            var lines = RunningCli.bash(server, SCRIPT).lines().toList();

            assertThat(lines.getFirst()).isEqualTo("42");
            assertThat(lines.stream().skip(1).filter(file -> !file.matches(SYSTEM_LIBRARY)))
                    .contains("/memfd:libfirepit.so", "/memfd:libsqlitejdbc.so")
                    .allMatch(file -> file.equals("/srv/firepit") || file.startsWith("/memfd:"));
        }
    }
}
