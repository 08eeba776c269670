package dev.firepit.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.backup.chunk.ChunkedFile;
import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.chunk.CorruptDataException;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;

/**
 * The index of one backup. It is gzipped JSON lines, a header and then one line for each file, so it can be streamed
 * and is never in memory whole.
 */
record BackupManifest(int number, Path file) {
    static final int FORMAT = 1;

    /**
     * The first line of a manifest.
     *
     * @param masterKey a digest that lets a restore recognize the master key, if the backup could read the key
     * @param machines how many sandboxes were in memory or stopped; only their disks are backed up
     */
    @RegisterForReflection
    record Header(
            int format,
            long createdAtMillis,
            FolderFormat folder,
            @Nullable String masterKey,
            int snapshots,
            int machines) {
        Header {
            Objects.requireNonNull(folder);
        }
    }

    /**
     * One backed-up file.
     *
     * @param path relative to the data folder. Every item of a volume has the path of that volume's folder.
     */
    @RegisterForReflection
    record Entry(
            String path,
            int mode,
            ChunkedFile content,
            @Nullable VolumeItem volume) {
        private static final Pattern PATHS =
                Pattern.compile("catalog\\.db|format|api-key|master-key|store(/(?!\\.\\.?(/|$))[^/\\x00]+)+");

        static Entry ofFile(String path, int mode, ChunkedFile content) {
            return new Entry(path, mode, content, null);
        }

        Entry {
            Objects.requireNonNull(content);
            if (!PATHS.matcher(path).matches() || (mode & ~0777) != 0) {
                throw new IllegalArgumentException("no backup holds " + path);
            }
        }
    }

    interface Visitor {
        void visit(Entry entry) throws IOException;
    }

    static final class Writer implements Closeable {
        private final OutputStream lines;

        Writer(Path file, Header header) throws IOException {
            lines = new GZIPOutputStream(Files.newOutputStream(file));
            line(header);
        }

        void add(Entry entry) throws IOException {
            line(entry);
        }

        private void line(Object value) throws IOException {
            lines.write(StoredJson.bytes(value));
            lines.write('\n');
        }

        @Override
        public void close() throws IOException {
            lines.close();
        }
    }

    Header header() throws IOException {
        try (var lines = open()) {
            return header(lines);
        } catch (ZipException | EOFException | JsonProcessingException e) {
            throw corrupt(e);
        }
    }

    /** Visits each file. Damage to the manifest may be detected only after the last one has been visited. */
    void forEach(Visitor visitor) throws IOException {
        try (var lines = open()) {
            header(lines);
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                visitor.visit(StoredJson.MAPPER.readValue(line, Entry.class));
            }
        } catch (ZipException | EOFException | JsonProcessingException e) {
            throw corrupt(e);
        }
    }

    private Header header(BufferedReader lines) throws IOException {
        JsonNode header = StoredJson.MAPPER.readTree(Objects.requireNonNullElse(lines.readLine(), ""));
        int format = header.path("format").asInt();
        if (format > FORMAT) {
            throw FolderFormat.newerVersionError(
                    file.toString(), "its format is %d, and this version knows %d".formatted(format, FORMAT));
        }
        if (format < 1) {
            throw new CorruptDataException(file + " has no header");
        }
        return StoredJson.MAPPER.treeToValue(header, Header.class);
    }

    private BufferedReader open() throws IOException {
        InputStream packed = Files.newInputStream(file);
        try {
            return new BufferedReader(new InputStreamReader(new GZIPInputStream(packed), UTF_8));
        } catch (IOException e) {
            packed.close();
            throw e;
        }
    }

    private CorruptDataException corrupt(IOException cause) {
        return new CorruptDataException(file + " is corrupt or cut short", cause);
    }
}
