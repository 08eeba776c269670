package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.SNAPSHOT_INCOMPATIBLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.egress.secret.Vault;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Map;

/**
 * The index of a snapshot in the bucket. The catalog stores it encrypted and authenticated, so its digests can be
 * trusted.
 *
 * @param files the snapshot's files, by name
 * @param artifacts the artifacts that are needed to restore its memory, by SHA-256
 */
@RegisterForReflection
record StoredManifest(
        int format, List<String> ancestors, Map<String, StoredFile> files, Map<String, StoredFile> artifacts) {
    static final int FORMAT = 1;

    String seal(Vault vault, String snapshot) {
        return vault.seal(label(snapshot), StoredJson.bytes(this));
    }

    /** Decrypts the manifest of a row whose {@code contents} isn't null. */
    static StoredManifest of(StoredSnapshotTable.Row row, Vault vault) {
        byte[] json = vault.open(label(row.id()), requireNonNull(row.contents()));
        StoredManifest contents = StoredJson.ofColumn(new String(json, UTF_8), StoredManifest.class);
        if (contents.format > FORMAT) {
            throw new FirepitException(
                    SNAPSHOT_INCOMPATIBLE, "snapshot %s was stored by a newer Firepit; upgrade".formatted(row.id()));
        }
        return contents;
    }

    private static String label(String snapshot) {
        return "contents of snapshot " + snapshot;
    }
}
