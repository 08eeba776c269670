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
import dev.firepit.base.settings.Setting;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The data folder's {@code fleet.json}. A server ends and deletes whatever its catalog doesn't name, so it must never
 * start on another's.
 *
 * @param authority the digest of the fleet's CA, once the host has joined
 */
@RegisterForReflection
public record HostIdentity(String host, @Nullable String authority) {
    /** Makes one, the first time. */
    public static String hostId(DataFolder data) {
        return read(data).orElseGet(() -> new HostIdentity(Ids.next(), null).write(data)).host;
    }

    /** The host's id, if it is in a fleet. A command can't go by its settings, which lack the server's credentials. */
    public static Optional<String> ofMember(DataFolder data) {
        return Files.exists(data.catalog()) ? Optional.empty() : read(data).map(HostIdentity::host);
    }

    /** For a server with no database in its settings. */
    public static void requireNone(DataFolder data) {
        if (!Files.exists(data.catalog())
                && read(data)
                        .filter(identity -> identity.authority != null || Files.exists(data.movedCatalog()))
                        .isPresent()) {
            throw new FirepitException(
                    BAD_SETTING,
                    "%s belongs to a host of a fleet; set %s, or start afresh with `%s`"
                            .formatted(data.root(), Setting.DATABASE_URL.variable(), Hint.command("down --purge")));
        }
    }

    /** For a server with one. A catalog of its own is deleted if it holds nothing. */
    public static void requireNoCatalog(DataFolder data) {
        if (!Files.exists(data.catalog())) {
            return;
        }
        try (var own = CatalogReader.of(data)) {
            if (!own.isUnused()) {
                throw new FirepitException(
                        BAD_SETTING,
                        "%s holds a single host's catalog; move it into the database with `%s`, or unset %s"
                                .formatted(data.root(), Hint.command("host join"), Setting.DATABASE_URL.variable()));
            }
        }
        // The log first: a catalog that is left without it still holds nothing.
        List.of("-wal", "-shm", "").forEach(suffix -> HostFiles.deleteEntry(Path.of(data.catalog() + suffix)));
    }

    /** Refuses any other fleet than the first that the host joined. */
    public static void requireFleet(DataFolder data, Optional<AuthorityTable.Row> authority) {
        HostIdentity known = read(data).orElseThrow();
        String found = authority
                .map(row -> HostFiles.sha256(row.certificate().getBytes(UTF_8)))
                .orElse(null);
        if (known.authority != null && !known.authority.equals(found)) {
            throw new FirepitException(
                    BAD_SETTING,
                    "%s belongs to another fleet than the one in that database; correct %s, or start afresh with `%s`"
                            .formatted(data.root(), Setting.DATABASE_URL.variable(), Hint.command("down --purge")));
        }
    }

    /** Once the master key has opened the CA. */
    public static void noteFleet(DataFolder data, AuthorityTable.Row authority) {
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
