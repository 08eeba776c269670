package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import jakarta.inject.Singleton;
import java.util.Optional;

/**
 * Checks the object that says which fleet owns the bucket. It keeps a host with a wrong setting from uploading
 * snapshots to a place where the other hosts wouldn't find them.
 */
@Singleton
final class BucketMarker {
    private static final String NAME = "fleet";
    private static final int MAX_BYTES = 256;

    private final BucketClient client;
    private final AuthorityTable authority;
    private final StoredSnapshotTable table;
    private volatile boolean verified;

    BucketMarker(BucketClient client, AuthorityTable authority, StoredSnapshotTable table) {
        this.client = client;
        this.authority = authority;
        this.table = table;
    }

    /** Like {@link #check}, but makes no request if the last check succeeded. */
    void require() {
        if (!verified) {
            check();
        }
    }

    /** Reads the marker and refuses a bucket that isn't this fleet's. The fleet's first host writes the marker. */
    void check() {
        verified = false;
        String own =
                HostFiles.sha256(authority.find().orElseThrow().certificate().getBytes(UTF_8));
        // Read the flag before the object, since another host may write the object and set the flag in between.
        boolean marked = table.isBucketMarked();
        Optional<String> found = client.get(NAME, MAX_BYTES).map(bytes -> new String(bytes, UTF_8).strip());
        if (found.isEmpty() && marked) {
            throw refuse(
                    "isn't this fleet's, or has lost its object '%s', which held %s".formatted(NAME, own),
                    "what the other hosts have");
        }
        if (found.isEmpty()) {
            client.put(NAME, own.getBytes(UTF_8));
        } else if (!found.get().equals(own)) {
            throw refuse("belongs to another fleet", "another bucket or prefix");
        }
        if (!marked) {
            table.setBucketMarked();
        }
        verified = true;
    }

    private FirepitException refuse(String problem, String wanted) {
        return new FirepitException(
                BAD_SETTING, "the bucket %s %s; set FIREPIT_S3_URL to %s".formatted(client.url(), problem, wanted));
    }
}
