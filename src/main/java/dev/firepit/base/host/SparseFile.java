package dev.firepit.base.host;

import static dev.firepit.base.host.FileHandle.NON_BLOCKING;
import static dev.firepit.base.host.FileHandle.NO_FOLLOW;
import static dev.firepit.base.host.FileHandle.READ_WRITE;

import java.io.IOException;
import java.nio.file.Path;

/** Finds the data among a file's holes, and punches new holes. It is for one thread and one short pass. */
public final class SparseFile implements AutoCloseable {
    private final Path path;
    private final FileHandle file;

    // The last search found a hole from searchedFrom to dataStart, and data from there to dataEnd.
    private long searchedFrom;
    private long dataStart;
    private long dataEnd;

    public SparseFile(Path path) throws IOException {
        this.path = path;
        this.file = FileHandle.open(path, READ_WRITE | NO_FOLLOW | NON_BLOCKING);
    }

    /** How much of the range isn't a hole. Ascending ranges are cheapest, since they can share a search. */
    public long dataBytes(ByteRange range) throws IOException {
        long bytes = 0;
        for (long at = range.offset(); at < range.end(); at = dataEnd) {
            if (at < searchedFrom || at >= dataEnd) {
                search(at);
            }
            bytes += Math.max(0, Math.min(dataEnd, range.end()) - Math.max(dataStart, at));
        }
        return bytes;
    }

    private void search(long from) throws IOException {
        searchedFrom = from;
        dataStart = Syscalls.check(Syscalls.seek(file.number(), from, true), path);
        dataEnd = Syscalls.check(Syscalls.seek(file.number(), dataStart, false), path);
        if (dataEnd <= Math.max(dataStart, from)) {
            // No data follows.
            dataStart = Long.MAX_VALUE;
            dataEnd = Long.MAX_VALUE;
        }
    }

    /** Makes the range a hole. Reflinks of the file keep their data, and {@link #dataBytes} may still count it. */
    public void punch(ByteRange range) throws IOException {
        Syscalls.check(Syscalls.punchHole(file.number(), range.offset(), range.length()), path);
    }

    @Override
    public void close() {
        file.close();
    }
}
