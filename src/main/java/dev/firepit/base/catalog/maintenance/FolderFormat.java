package dev.firepit.base.catalog.maintenance;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The format of a data folder, which a version of Firepit must support in order to use the folder.
 *
 * @param layout rises with any change outside the catalog, a snapshot's included, that an older version would misread
 * @param migrations the file names of those that made the catalog
 */
@RegisterForReflection
public record FolderFormat(int layout, List<String> migrations) {
    public static final int LAYOUT = 1;

    public FolderFormat {
        migrations = List.copyOf(migrations);
    }

    /** Refuses a folder that is from a newer version, or half restored. Changes nothing, so call it first. */
    public static void requireUsable(DataFolder data) {
        if (Files.exists(data.restoreMarker())) {
            throw new FirepitException(
                    HOST_FAULT,
                    "a restore into %s hasn't finished; wait for it, run `%s` again, or start afresh with `%s`"
                            .formatted(data.root(), Hint.command("restore FOLDER"), Hint.command("down --purge")));
        }
        try {
            // Check the layout by itself first, because the catalog of another layout may not be readable at all.
            new FolderFormat(layoutOf(data), List.of())
                    .requireSupported(data.root().toString());
            new FolderFormat(LAYOUT, migrationsOf(new CatalogUpgrade(data).effectiveCatalog()))
                    .requireSupported(data.root().toString());
        } catch (IOException e) {
            throw FirepitException.couldNot("read the format of " + data.root(), e);
        }
    }

    /** Marks a new data folder. */
    public static void write(DataFolder data) throws IOException {
        HostFiles.writeAtomically(data.format(), (LAYOUT + "\n").getBytes(UTF_8));
    }

    public static int layoutOf(DataFolder data) throws IOException {
        if (!Files.exists(data.format())) {
            return 1;
        }
        String text = Files.readString(data.format(), ISO_8859_1).strip();
        if (!text.matches("\\d{1,9}")) {
            throw newerVersionError(
                    data.root().toString(), "its file `format` holds no number, so it may be damaged instead");
        }
        return Integer.parseInt(text);
    }

    /**
     * Reads the migrations without changing the folder. An ordinary reader would create SQLite's side files, or rebuild
     * the index of the log in them.
     */
    private static List<String> migrationsOf(Path catalog) throws IOException {
        if (!Files.exists(catalog)) {
            return List.of();
        }
        Path log = Path.of(catalog + "-wal");
        if (log.toFile().length() == 0) {
            return read(catalog, "immutable=1");
        }
        if (Files.exists(Path.of(catalog + "-shm"))) {
            return read(catalog, "readonly_shm=1");
        }
        Path scratch = Files.createTempDirectory("firepit");
        try {
            Files.copy(log, scratch.resolve("copy-wal"));
            return read(Files.copy(catalog, scratch.resolve("copy")), "mode=ro");
        } finally {
            HostFiles.deleteTree(scratch);
        }
    }

    private static List<String> read(Path catalog, String parameters) {
        try (var reader = new CatalogReader(catalog, parameters)) {
            return reader.migrations();
        }
    }

    /**
     * Refuses a format that is newer than this version supports. {@code subject} names what has this format, and starts
     * the error message.
     */
    public void requireSupported(String subject) {
        if (layout > LAYOUT) {
            throw newerVersionError(subject, "its format is %d, and this version knows %d".formatted(layout, LAYOUT));
        }
        for (String migration : migrations) {
            // Each is looked up by name, because the native binary can't list its resources.
            if (FolderFormat.class.getResource("/catalog/" + migration) == null) {
                throw newerVersionError(subject, "its catalog has the migration " + migration);
            }
        }
    }

    public static FirepitException newerVersionError(String subject, String evidence) {
        return new FirepitException(
                HOST_FAULT,
                "%s was written by a newer Firepit (%s), and is left as it is; upgrade Firepit"
                        .formatted(subject, evidence));
    }
}
