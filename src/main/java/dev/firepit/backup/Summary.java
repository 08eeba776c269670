package dev.firepit.backup;

import java.time.Instant;

/**
 * What a backup holds.
 *
 * @param disks how many sandboxes have only their disks in it, and so come back stopped
 */
public record Summary(int number, Instant createdAt, int snapshots, int disks) {
    static Summary of(int number, Manifest.Header header) {
        return new Summary(
                number, Instant.ofEpochMilli(header.createdAtMillis()), header.snapshots(), header.machines());
    }
}
