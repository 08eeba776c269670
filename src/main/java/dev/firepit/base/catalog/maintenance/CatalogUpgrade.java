package dev.firepit.base.catalog.maintenance;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/**
 * Makes a migration undoable. The catalog is copied first, and the copy is dropped only when the new version has shown
 * that it works, before it serves anyone. So if any version finds a copy at start-up, the upgrade didn't finish and the
 * copy is the valid catalog.
 */
public final class CatalogUpgrade {
    private final DataFolder data;
    private final Path copy;

    public CatalogUpgrade(DataFolder data) {
        this.data = data;
        this.copy = data.catalogBeforeUpgrade();
    }

    /** Returns the file that the next server would use as its catalog. */
    Path effectiveCatalog() {
        return Files.exists(copy) ? copy : data.catalog();
    }

    /** Call before the catalog is opened. Returns whether there was an upgrade to undo. */
    public boolean undoIfUnfinished() {
        if (!Files.exists(copy)) {
            return false;
        }
        try {
            // Delete these first, or SQLite would replay the migration's log over the copy.
            Files.deleteIfExists(Path.of(data.catalog() + "-wal"));
            Files.deleteIfExists(Path.of(data.catalog() + "-shm"));
            HostFiles.sync(data.root());
            Files.move(copy, data.catalog(), StandardCopyOption.ATOMIC_MOVE);
            HostFiles.sync(data.root());
            return true;
        } catch (IOException e) {
            throw FirepitException.couldNot("put back the catalog from " + copy, e);
        }
    }

    /** Migrates the catalog, and returns whether that needs a {@link #finish}. */
    public boolean begin(Catalog catalog) {
        // A fleet's migrations only add, so there is nothing to undo.
        boolean outdated = !catalog.isShared() && catalog.isOutdated();
        if (outdated) {
            keepCopy(catalog);
        }
        catalog.migrate();
        return outdated;
    }

    private void keepCopy(Catalog catalog) {
        Path draft = Path.of(copy + ".new");
        try {
            // Create the file here, because SQLite would make it world-readable.
            HostFiles.writeAtomically(draft, new byte[0]);
            catalog.copyTo(draft);
            HostFiles.sync(draft);
            Files.move(draft, copy, StandardCopyOption.ATOMIC_MOVE);
            HostFiles.sync(data.root());
        } catch (IOException e) {
            throw FirepitException.couldNot("keep a copy of the catalog in " + copy, e);
        } finally {
            HostFiles.deleteEntry(draft);
        }
    }

    public void finish() {
        try {
            Files.delete(copy);
            HostFiles.sync(data.root());
        } catch (IOException e) {
            throw FirepitException.couldNot("delete " + copy, e);
        }
    }
}
