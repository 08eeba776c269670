package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

/**
 * What two disks have under one name in a folder.
 *
 * @param name in ISO 8859-1, which keeps every byte and sorts as the bytes do
 */
public record EntryPair(String name, Inode before, Inode after) {
    private static final int NAME_MAX = 255;

    /**
     * A file's status, without its times.
     *
     * @param mode with the bits of the type, or 0 if the disk has no such file
     * @param size 0 for a directory
     */
    public record Inode(int mode, long uid, long gid, long device, long number, long size) {
        public boolean exists() {
            return mode != 0;
        }

        public FileInfo.Type type() {
            return switch (mode >> 12) {
                case 010 -> FileInfo.Type.FILE;
                case 004 -> FileInfo.Type.DIRECTORY;
                case 012 -> FileInfo.Type.SYMLINK;
                default -> FileInfo.Type.OTHER;
            };
        }

        private static Inode from(ReplyFrame reply) {
            return new Inode(
                    reply.number(0, 0xffff),
                    reply.unsigned(),
                    reply.unsigned(),
                    reply.unsigned(),
                    reply.unsigned(),
                    reply.size());
        }
    }

    static EntryPair from(ReplyFrame reply) {
        Inode before = Inode.from(reply.expect(ReplyFrame.Kind.PAIR));
        Inode after = Inode.from(reply);
        String name = new String(reply.data(), ISO_8859_1);
        if (name.length() > NAME_MAX || name.contains("/") || name.contains("\0") || name.equals("..")) {
            throw ReplyFrame.protocolViolation("a file that can't exist");
        }
        return new EntryPair(name, before, after);
    }

    /** Whether both disks have the file, with the same type, mode, owner and size. */
    public boolean hasSameStatus() {
        return before.mode == after.mode
                && before.uid == after.uid
                && before.gid == after.gid
                && before.device == after.device
                && before.size == after.size;
    }

    /** Whether it is a folder on either disk. */
    public boolean hasFolder() {
        return before.type() == FileInfo.Type.DIRECTORY || after.type() == FileInfo.Type.DIRECTORY;
    }
}
