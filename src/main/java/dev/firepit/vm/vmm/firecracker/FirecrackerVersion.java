package dev.firepit.vm.vmm.firecracker;

import java.io.IOException;
import java.util.regex.Pattern;

/**
 * The version of one Firecracker process, which refuses any field that it doesn't know. A VM runs the binary that made
 * its snapshot, so that can be older than the host's current one.
 *
 * @param preRelease whether it was built before that release, and so may lack what the release added
 */
record FirecrackerVersion(int major, int minor, boolean preRelease) {
    private static final Pattern FORMAT = Pattern.compile("(\\d{1,4})\\.(\\d{1,4})\\.(\\d{1,4})([-+].*)?");

    static FirecrackerVersion parse(String text) throws IOException {
        var parts = FORMAT.matcher(text);
        if (!parts.matches()) {
            throw new IOException("Firecracker's version is malformed");
        }
        return new FirecrackerVersion(
                Integer.parseInt(parts.group(1)),
                Integer.parseInt(parts.group(2)),
                text.startsWith("0-", parts.start(3)));
    }

    boolean canSkipSnapshotSync() {
        return isAtLeast(1, 17);
    }

    boolean hasDiscard() {
        return isAtLeast(1, 17);
    }

    private boolean isAtLeast(int wantedMajor, int wantedMinor) {
        if (major != wantedMajor) {
            return major > wantedMajor;
        }
        return minor > wantedMinor || (minor == wantedMinor && !preRelease);
    }
}
