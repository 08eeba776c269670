package dev.firepit.vm.agent;

import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;

/**
 * A file, or a symbolic link itself.
 *
 * @param path absolute
 * @param mode the twelve permission bits
 * @param owner a name, or the number where the guest has no name for it; likewise {@code group}
 * @param target what a symbolic link holds
 * @param attributes the extended ones under {@code user.} that hold text
 * @param below its name below the folder that is being walked, as the guest gave it
 */
public record FileInfo(
        String name,
        String path,
        Type type,
        long size,
        int mode,
        String owner,
        String group,
        Instant modifiedAt,
        Optional<String> target,
        Map<String, String> attributes,
        String below,
        long uid,
        long gid) {
    /** The order is the protocol's. */
    public enum Type {
        FILE,
        DIRECTORY,
        SYMLINK,
        OTHER;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static final int MODE_BITS = 07777;

    private static final int MOST_ATTRIBUTE_BYTES = 4096;

    static FileInfo from(ReplyFrame reply) {
        String path = GuestPaths.tidy(reply.name());
        Type type = reply.choice(Type.values());
        long size = reply.size();
        int mode = reply.number(0, MODE_BITS);
        String owner = reply.name();
        String group = reply.name();
        Instant modifiedAt = reply.instant();
        String target = reply.name();
        int attributeLength = 0;
        var attributes = new TreeMap<String, String>();
        for (String pair : reply.texts()) {
            attributeLength += pair.length() + 1;
            if (attributeLength > MOST_ATTRIBUTE_BYTES) {
                throw ReplyFrame.broken("more attributes than a file has room for");
            }
            String[] parts = pair.split("=", 2);
            attributes.put(parts[0], parts.length == 2 ? parts[1] : "");
        }
        if (!path.startsWith("/") || (type == Type.SYMLINK && target.isEmpty())) {
            throw ReplyFrame.broken("a file that can't exist");
        }
        return new FileInfo(
                GuestPaths.name(path),
                path,
                type,
                size,
                mode,
                owner,
                group,
                modifiedAt,
                type == Type.SYMLINK ? Optional.of(target) : Optional.empty(),
                Map.copyOf(attributes),
                reply.name(),
                reply.unsigned(),
                reply.unsigned());
    }

    public TarArchiveEntry tarEntry(String named) {
        TarArchiveEntry entry = switch (type) {
            case FILE -> new LongNamedEntry(named, TarConstants.LF_NORMAL);
            case DIRECTORY -> new LongNamedEntry(named + "/", TarConstants.LF_DIR);
            case SYMLINK -> new LongNamedEntry(named, TarConstants.LF_SYMLINK);
            case OTHER -> throw ReplyFrame.broken("a special file in an archive");
        };
        entry.setSize(type == Type.FILE ? size : 0);
        entry.setMode(mode);
        entry.setUserId(uid);
        entry.setGroupId(gid);
        entry.setUserName(owner);
        entry.setGroupName(group);
        // Whole seconds, since a fraction would cost each entry an extended header.
        entry.setModTime(FileTime.from(Instant.ofEpochSecond(modifiedAt.getEpochSecond())));
        target.ifPresent(entry::setLinkName);
        return entry;
    }
}
