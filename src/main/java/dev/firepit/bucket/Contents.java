package dev.firepit.bucket;

import static dev.firepit.error.ErrorCode.SNAPSHOT_INCOMPATIBLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.firepit.catalog.StoredSnapshotTable;
import dev.firepit.error.FirepitException;
import dev.firepit.host.Json;
import dev.firepit.secret.Vault;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Map;

/**
 * What the bucket holds of a snapshot. The catalog keeps it sealed, so each digest in it can be trusted.
 *
 * @param files by name
 * @param artifacts by SHA-256, those that its memory needs
 */
@RegisterForReflection
record Contents(int format, List<String> ancestors, Map<String, StoredFile> files, Map<String, StoredFile> artifacts) {
    static final int FORMAT = 1;

    String seal(Vault vault, String snapshot) {
        return vault.seal(label(snapshot), Json.bytes(this));
    }

    /** The row must have contents. */
    static Contents of(StoredSnapshotTable.Row row, Vault vault) {
        byte[] json = vault.open(label(row.id()), requireNonNull(row.contents()));
        Contents contents = Json.ofColumn(new String(json, UTF_8), Contents.class);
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
