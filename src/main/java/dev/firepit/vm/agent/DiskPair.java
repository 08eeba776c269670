package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ByteRange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Reads two ext4 images on the spare drive, in a VM that is then thrown away. It is for one thread. Names are in ISO
 * 8859-1, a folder is written as {@code /a/b} or as an empty text for the root, and no link is followed.
 */
public final class DiskPair {
    private static final int NAMES_PER_REQUEST = 512;

    /** The protocol sends these by ordinal, so their order must not change. */
    public enum Side {
        BEFORE,
        AFTER
    }

    private final AgentConnectionPool connections;
    private final Deadline deadline;

    DiskPair(AgentConnectionPool connections, Deadline deadline) {
        this.connections = connections;
        this.deadline = deadline;
    }

    /** Mounts the images, which a VM can do only once. When this returns, the guest has made its last write to them. */
    public void mount(ByteRange before, ByteRange after) {
        connections.request(
                new RequestFrame(AgentOperation.MOUNT_PAIR)
                        .size(before.offset())
                        .size(before.length())
                        .size(after.offset())
                        .size(after.length()),
                deadline);
    }

    /** Passes each name that either disk has in the folder to the reader, in order, until it returns false. */
    public void list(String folder, Predicate<EntryPair> reader) {
        list(folder, "", reader);
    }

    /** Looks up one name, which may be {@code .}. */
    public Optional<EntryPair> find(String folder, String name) {
        var found = new ArrayList<EntryPair>();
        list(folder, name, pair -> found.isEmpty() && found.add(pair));
        return found.stream().findFirst();
    }

    private void list(String folder, String only, Predicate<EntryPair> reader) {
        Function<ReplyFrame, Boolean> read =
                reply -> reply.kind() != ReplyFrame.Kind.DONE && reader.test(EntryPair.from(reply));
        try (AgentCall call =
                connections.begin(inFolder(AgentOperation.LIST_PAIR, folder).data(raw(only)), deadline)) {
            boolean more = call.parse(read);
            while (more) {
                requireTime();
                more = call.next(deadline, read);
            }
        }
    }

    /**
     * Returns the names whose content, link target and extended attributes are the same on both disks. Each must {@link
     * EntryPair#hasSameStatus have the same status}.
     */
    public Set<String> identical(String folder, List<String> names) {
        var same = new HashSet<String>();
        for (int from = 0; from < names.size(); from += NAMES_PER_REQUEST) {
            List<String> batch = names.subList(from, Math.min(names.size(), from + NAMES_PER_REQUEST));
            RequestFrame request = inFolder(AgentOperation.COMPARE_PAIR, folder).number(batch.size());
            batch.forEach(name -> request.data(raw(name)));
            ReplyFrame reply = connections.request(request, deadline);
            for (String name : batch) {
                if (reply.flag()) {
                    same.add(name);
                }
            }
        }
        return same;
    }

    /** Reads the content of a regular file or the target of a link, which was listed with this size. */
    public byte[] read(Side side, String folder, String name, int size) {
        RequestFrame request =
                inFolder(AgentOperation.READ_SIDE, folder).data(raw(name)).choice(side);
        var content = new byte[size];
        try (var file = new FileDownload.OfFile(connections.begin(request, deadline))) {
            if (file.readNBytes(content, 0, size) < size || file.read() >= 0) {
                throw ReplyFrame.protocolViolation("a file of another size than it had listed");
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("read a file of the disk", e);
        }
        return content;
    }

    private RequestFrame inFolder(AgentOperation operation, String folder) {
        requireTime();
        return new RequestFrame(operation).data(raw(folder));
    }

    private void requireTime() {
        if (deadline.hasPassed()) {
            throw deadline.timeoutError();
        }
    }

    private static byte[] raw(String text) {
        return (text + '\0').getBytes(ISO_8859_1);
    }
}
