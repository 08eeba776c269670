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
 * Describes a file in the guest. For a symbolic link it describes the link, not its target.
 *
 * @param path absolute
 * @param mode the twelve permission bits
 * @param owner a name, or the number where the guest has no name for it; likewise {@code group}
 * @param target what a symbolic link holds
 * @param attributes the extended attributes under {@code user.} whose values are text
 * @param below its path relative to the folder that is being walked, as the guest gave it
 * @param escapedPath its {@linkplain EscapedPaths exact path}, if that isn't UTF-8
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
        long gid,
        Optional<String> escapedPath) {
    /** The protocol sends these by ordinal, so their order must not change. */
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

    private static final int MAX_ATTRIBUTE_BYTES = 4096;

    static FileInfo from(ReplyFrame reply) {
        byte[] exactPath = reply.textBytes();
        String path = GuestPaths.normalize(ReplyFrame.nameOf(exactPath));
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
            if (attributeLength > MAX_ATTRIBUTE_BYTES) {
                throw ReplyFrame.protocolViolation("more attributes than a file has room for");
            }
            String[] parts = pair.split("=", 2);
            attributes.put(parts[0], parts.length == 2 ? parts[1] : "");
        }
        if (!path.startsWith("/") || (type == Type.SYMLINK && target.isEmpty())) {
            throw ReplyFrame.protocolViolation("a file that can't exist");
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
                reply.unsigned(),
                path.contains("\uFFFD") ? EscapedPaths.escape(exactPath).map(GuestPaths::normalize) : Optional.empty());
    }

    public TarArchiveEntry tarEntry(String named) {
        TarArchiveEntry entry = switch (type) {
            case FILE -> new LongNamedEntry(named, TarConstants.LF_NORMAL);
            case DIRECTORY -> new LongNamedEntry(named + "/", TarConstants.LF_DIR);
            case SYMLINK -> new LongNamedEntry(named, TarConstants.LF_SYMLINK);
            case OTHER -> throw ReplyFrame.protocolViolation("a special file in an archive");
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
