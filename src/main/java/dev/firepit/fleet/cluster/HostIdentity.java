package dev.firepit.fleet.cluster;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.catalog.maintenance.CatalogReader;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.StoredJson;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The data folder's {@code fleet.json}, which ties the folder to one fleet. A server kills and deletes whatever its
 * catalog doesn't list, so it must never start with the wrong catalog.
 *
 * @param authority the digest of the fleet's CA, once the host has joined
 */
@RegisterForReflection
public record HostIdentity(String host, @Nullable String authority) {
    /** Returns this host's id, which is generated and saved on the first call. */
    public static String hostId(DataFolder data) {
        return read(data).orElseGet(() -> new HostIdentity(Ids.next(), null).write(data)).host;
    }

    /**
     * The host's id, if it is in a fleet. This looks at the data folder, because a command's settings lack the server's
     * credentials and so don't show whether it uses a database.
     */
    public static Optional<String> ofMember(DataFolder data) {
        return Files.exists(data.catalog()) ? Optional.empty() : read(data).map(HostIdentity::host);
    }

    /** Refuses to start a server without a database on a data folder that belongs to a fleet. */
    public static void requireNone(DataFolder data) {
        if (!Files.exists(data.catalog())
                && read(data)
                        .filter(identity -> identity.authority != null || Files.exists(data.movedCatalog()))
                        .isPresent()) {
            throw new FirepitException(
                    BAD_SETTING,
                    "%s belongs to a host of a fleet; set FIREPIT_DATABASE_URL, or start afresh with `%s`"
                            .formatted(data.root(), Hint.command("down --purge")));
        }
    }

    /** Refuses to start a fleet's server on a folder with a single host's catalog. An unused catalog is deleted. */
    public static void requireNoCatalog(DataFolder data) {
        if (!Files.exists(data.catalog())) {
            return;
        }
        try (var own = CatalogReader.of(data)) {
            if (!own.isUnused()) {
                throw new FirepitException(
                        BAD_SETTING,
                        ("%s holds a single host's catalog;"
                                        + " move it into the database with `%s`, or unset FIREPIT_DATABASE_URL")
                                .formatted(data.root(), Hint.command("host join")));
            }
        }
        // Delete the write-ahead log first. After a crash here, the remaining catalog still counts as unused.
        List.of("-wal", "-shm", "").forEach(suffix -> HostFiles.deleteEntry(Path.of(data.catalog() + suffix)));
    }

    /** Refuses any fleet except the first one that the host joined. */
    public static void requireFleet(DataFolder data, Optional<AuthorityTable.Row> authority) {
        HostIdentity known = read(data).orElseThrow();
        String found = authority
                .map(row -> HostFiles.sha256(row.certificate().getBytes(UTF_8)))
                .orElse(null);
        if (known.authority != null && !known.authority.equals(found)) {
            throw new FirepitException(
                    BAD_SETTING,
                    ("%s belongs to another fleet than the one in that database;"
                                    + " correct FIREPIT_DATABASE_URL, or start afresh with `%s`")
                            .formatted(data.root(), Hint.command("down --purge")));
        }
    }

    /** Records which fleet the host has joined. Call this only after the master key has decrypted the fleet's CA. */
    public static void recordFleet(DataFolder data, AuthorityTable.Row authority) {
        HostIdentity known = read(data).orElseThrow();
        if (known.authority == null) {
            var _ = new HostIdentity(
                            known.host, HostFiles.sha256(authority.certificate().getBytes(UTF_8)))
                    .write(data);
        }
    }

    private static Optional<HostIdentity> read(DataFolder data) {
        try {
            return Files.exists(data.fleetIdentity())
                    ? Optional.of(
                            StoredJson.MAPPER.readValue(Files.readAllBytes(data.fleetIdentity()), HostIdentity.class))
                    : Optional.empty();
        } catch (IOException e) {
            throw FirepitException.couldNot("read " + data.fleetIdentity(), e);
        }
    }

    private HostIdentity write(DataFolder data) {
        try {
            HostFiles.writeAtomically(data.fleetIdentity(), StoredJson.bytes(this));
            return this;
        } catch (IOException e) {
            throw FirepitException.couldNot("write " + data.fleetIdentity(), e);
        }
    }
}
