package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Setting;
import jakarta.inject.Singleton;
import java.util.Optional;

/** An object that says whose the bucket is, so that a host with a wrong setting sends nothing where no other would look. */
@Singleton
final class BucketMarker {
    private static final String NAME = "fleet";
    private static final int LONGEST = 256;

    private final BucketClient client;
    private final AuthorityTable authority;
    private final StoredSnapshotTable table;
    private volatile boolean seen;

    BucketMarker(BucketClient client, AuthorityTable authority, StoredSnapshotTable table) {
        this.client = client;
        this.authority = authority;
        this.table = table;
    }

    /** Asks the bucket only until it has once been found in order. */
    void require() {
        if (!seen) {
            check();
        }
    }

    /** The fleet's first host leaves the mark. */
    void check() {
        seen = false;
        String own =
                HostFiles.sha256(authority.find().orElseThrow().certificate().getBytes(UTF_8));
        // Before looking, since another host may do both meanwhile.
        boolean left = table.isBucketMarked();
        Optional<String> found = client.get(NAME, LONGEST).map(bytes -> new String(bytes, UTF_8).strip());
        if (found.isEmpty() && left) {
            throw refuse(
                    "isn't this fleet's, or has lost its object '%s', which held %s".formatted(NAME, own),
                    "what the other hosts have");
        }
        if (found.isEmpty()) {
            client.put(NAME, own.getBytes(UTF_8));
        } else if (!found.get().equals(own)) {
            throw refuse("belongs to another fleet", "another bucket or prefix");
        }
        if (!left) {
            table.noteBucketMarked();
        }
        seen = true;
    }

    private FirepitException refuse(String problem, String wanted) {
        return new FirepitException(
                BAD_SETTING,
                "the bucket %s %s; set %s to %s".formatted(client.url(), problem, Setting.S3_URL.variable(), wanted));
    }
}
