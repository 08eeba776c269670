package dev.firepit.backup;

import java.time.Instant;

/**
 * What a backup holds.
 *
 * @param disks how many sandboxes have only their disks in it, and so come back stopped
 */
public record BackupSummary(int number, Instant createdAt, int snapshots, int disks) {
    static BackupSummary of(int number, BackupManifest.Header header) {
        return new BackupSummary(
                number, Instant.ofEpochMilli(header.createdAtMillis()), header.snapshots(), header.machines());
    }
}
