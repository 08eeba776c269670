package dev.firepit.vm.snapshot;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Subprocess;
import dev.firepit.base.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Stores read-only copies of kernels, drives and VMM programs by digest, so that a snapshot can still be restored after
 * an upgrade or after the cache is cleared.
 */
public final class ArtifactStore {
    public static final String FOLDER = "artifacts";

    private static final int SHA256_DIGITS = 64;
    private static final String DRAFT = "draft";

    private final Store store;
    private final Path folder;

    public ArtifactStore(Store store) {
        this.store = store;
        this.folder = store.folder(FOLDER);
    }

    /** Stores the file unless it is already there, and returns its SHA-256. */
    public String put(Path file) {
        // The native binary's own SHA-256 is slow, and this runs at every start.
        return put(file, Subprocess.runSlow("sha256sum", "--zero", "--", file).substring(0, SHA256_DIGITS));
    }

    /** Stores a file whose digest is already known, which saves hashing a large one. */
    public synchronized String put(Path file, String digest) {
        if (Files.exists(path(digest))) {
            return digest;
        }
        Path draft = folder.resolve(DRAFT);
        try {
            store.ensureFree(Files.size(file));
            Files.deleteIfExists(draft);
            Subprocess.runSlow("cp", "--reflink=auto", "--", file, draft);
            HostFiles.setMode(draft, 0555);
            HostFiles.sync(draft);
            Files.move(draft, path(digest), StandardCopyOption.ATOMIC_MOVE);
            HostFiles.sync(folder);
            return digest;
        } catch (IOException e) {
            throw FirepitException.couldNot("copy " + file + " into the store", e);
        }
    }

    public Path path(String digest) {
        return folder.resolve(digest);
    }

    public Set<String> digests() {
        return HostFiles.list(folder).stream()
                .map(file -> String.valueOf(file.getFileName()))
                .filter(name -> !name.equals(DRAFT))
                .collect(Collectors.toCollection(HashSet::new));
    }

    public void delete(String digest) {
        HostFiles.deleteEntry(path(digest));
    }

    /** Deletes the copy that a killed server had begun. */
    public synchronized void deleteDraft() {
        HostFiles.deleteEntry(folder.resolve(DRAFT));
    }
}
