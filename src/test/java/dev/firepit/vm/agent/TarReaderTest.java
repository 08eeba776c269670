package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.Test;

/** Checks that a complete tar is read, and that a truncated or damaged one is refused. */
class TarReaderTest {
    private static final int RECORD = 512;

    @Test
    void readsAWholeArchive() throws IOException {
        var reader = new TarReader(new ByteArrayInputStream(archive()));

        assertThat(reader.next()).extracting(TarArchiveEntry::getName).isEqualTo("a");
        assertThat(reader.content().readAllBytes()).containsExactly('x');
        assertThat(reader.next()).isNull();
    }

    @Test
    void archiveCutBetweenEntriesIsNotTakenForWhole() throws IOException {
        var reader = new TarReader(new ByteArrayInputStream(archive(), 0, 2 * RECORD));

        assertThat(reader.next()).isNotNull();
        assertThatThrownBy(reader::next).hasMessageContaining("cut off");
    }

    @Test
    void gzipMustEndWithTheRightChecksum() throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var gzip = new GZIPOutputStream(bytes)) {
            gzip.write(Arrays.copyOf(archive(), 1 << 20));
        }
        byte[] whole = bytes.toByteArray();
        byte[] flipped = whole.clone();
        flipped[whole.length - 8] ^= 1;

        assertThat(pastTheEntry(whole).next()).isNull();
        assertThatThrownBy(pastTheEntry(flipped)::next).hasMessageContaining("damaged");
        assertThatThrownBy(pastTheEntry(Arrays.copyOf(whole, whole.length - 1))::next)
                .hasMessageContaining("cut off");
    }

    @Test
    void refusesWhatIsNoTar() throws IOException {
        byte[] flipped = archive();
        flipped[0] = 'b';
        for (byte[] bytes : List.of(new byte[0], "hello".getBytes(UTF_8), flipped)) {
            assertThatThrownBy(new TarReader(new ByteArrayInputStream(bytes))::next)
                    .hasMessageContaining("no tar");
        }
    }

    @Test
    void refusesHeadersThatWouldFillMemory() throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var tar = new TarArchiveOutputStream(bytes)) {
            var entry = new TarArchiveEntry("a");
            entry.addPaxHeader("comment", "n".repeat(1 << 20));
            tar.putArchiveEntry(entry);
            tar.closeArchiveEntry();
        }
        var reader = new TarReader(new ByteArrayInputStream(bytes.toByteArray()));

        assertThatThrownBy(reader::next).hasMessageContaining("damaged");
    }

    private static TarReader pastTheEntry(byte[] archive) {
        var reader = new TarReader(new ByteArrayInputStream(archive));
        assertThat(reader.next()).isNotNull();
        return reader;
    }

    private static byte[] archive() throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var tar = new TarArchiveOutputStream(bytes)) {
            var entry = new TarArchiveEntry("a");
            entry.setSize(1);
            tar.putArchiveEntry(entry);
            tar.write('x');
            tar.closeArchiveEntry();
        }
        return bytes.toByteArray();
    }
}
