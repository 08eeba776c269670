package dev.firepit.build.jobs;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import dev.firepit.build.oci.ImageImporter;
import dev.firepit.tenant.quotas.StorageMeter;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;

/** Stores the files that clients upload for a build. An upload expires after a day, or when the server restarts. */
@Singleton
public final class UploadService {
    private static final Duration LIFETIME = Duration.ofDays(1);
    private static final int CHUNK = 256 * 1024;

    private final StorageMeter stored;
    private final long limit;

    UploadService(Settings settings, StorageMeter stored) {
        this.stored = stored;
        limit = ImageImporter.limit(settings);
    }

    /** Stores an upload and returns its generated id. The first build that uses it consumes it. */
    public String add(TenantId tenant, InputStream content) {
        String id = Ids.next();
        put(tenant, id, content);
        return id;
    }

    /** Stores an upload under a name that the client chose, usually a digest. Any number of builds can use it. */
    public void put(TenantId tenant, String name, InputStream content) {
        Path folder = stored.uploadsOf(tenant);
        Path draft = folder.resolve(Ids.next() + ".part");
        try {
            HostFiles.makePrivateFolder(folder);
            try (OutputStream file = Files.newOutputStream(draft)) {
                receive(tenant, content, file);
            }
            Files.move(draft, path(tenant, name), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw FirepitException.couldNot("receive the upload", e);
        } finally {
            HostFiles.deleteEntry(draft);
        }
    }

    private void receive(TenantId tenant, InputStream content, OutputStream file) throws IOException {
        var chunk = new byte[CHUNK];
        long total = 0;
        for (int count = content.readNBytes(chunk, 0, CHUNK); count > 0; count = content.readNBytes(chunk, 0, CHUNK)) {
            total += count;
            if (total > limit) {
                throw ImageImporter.tooLarge("the upload", limit);
            }
            DataFolder.requireFreeSpace(stored.uploads());
            stored.requireWithinQuota(tenant);
            file.write(chunk, 0, count);
        }
    }

    /** Extends an upload's lifetime by a day from now, and returns whether it exists. */
    public boolean renew(TenantId tenant, String name) {
        return path(tenant, name).toFile().setLastModified(System.currentTimeMillis());
    }

    void require(TenantId tenant, String name) {
        if (!renew(tenant, name)) {
            throw notFound(name);
        }
    }

    /**
     * Links an upload into the build's folder. A second link in the tenant's upload folder keeps it counting toward the
     * tenant's quota until {@link #release}.
     */
    void linkIntoBuild(BuildJob job, String name) throws IOException {
        TenantId tenant = job.tenant();
        Path taken = Files.createLink(job.folder().resolve(name), path(tenant, name));
        Files.createLink(stored.uploadsOf(tenant).resolve(job.id() + "." + name), taken);
        if (Ids.isWellFormed(name)) {
            Files.delete(path(tenant, name));
        }
    }

    void release(BuildJob job) {
        HostFiles.list(stored.uploadsOf(job.tenant())).stream()
                .filter(file -> String.valueOf(file.getFileName()).startsWith(job.id() + "."))
                .forEach(HostFiles::deleteEntry);
    }

    void expire() {
        long oldest = Instant.now().minus(LIFETIME).toEpochMilli();
        HostFiles.list(stored.uploads()).stream()
                .flatMap(folder -> HostFiles.list(folder).stream())
                .filter(file -> file.toFile().lastModified() < oldest)
                .forEach(HostFiles::deleteEntry);
    }

    private Path path(TenantId tenant, String name) {
        if (!name.matches("[a-z0-9]{1,64}")) {
            throw notFound(name);
        }
        return stored.uploadsOf(tenant).resolve(name);
    }

    private static FirepitException notFound(String name) {
        return new FirepitException(
                ErrorCode.UPLOAD_NOT_FOUND,
                "there is no upload '%s'; it was used, or has expired, so send it again".formatted(name));
    }
}
