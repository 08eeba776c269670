package dev.firepit.volume;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.TreeWalker;
import dev.firepit.vm.agent.LongNamedEntry;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.attribute.FileTime;
import java.time.temporal.ChronoUnit;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.jspecify.annotations.Nullable;

/** Writes a folder of a volume as a tar, without its pipes, sockets and devices. */
record VolumeTarWriter(TarArchiveOutputStream tar, String prefix) implements TreeWalker.Visitor {
    static void write(ConfinedFile folder, OutputStream out) throws IOException {
        // Latin-1 maps each byte to one character, so with GNU's long names a name in any encoding passes unchanged.
        var tar = new TarArchiveOutputStream(out, ISO_8859_1.name());
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
        TreeWalker.walk(folder, new VolumeTarWriter(tar, ""));
        tar.finish();
    }

    @Override
    public TreeWalker.@Nullable Visitor visit(FileName name, ConfinedFile file, FileStatus status) throws IOException {
        String path = prefix + new String(name.bytes(), ISO_8859_1);
        if (path.length() > VolumePath.MAX_BYTES) {
            throw new ErrnoException(ErrnoException.ENAMETOOLONG, "it holds a path that is too long for a tar");
        }
        if (status.isFolder()) {
            begin(new LongNamedEntry(path + "/", TarConstants.LF_DIR), status);
            tar.closeArchiveEntry();
            return new VolumeTarWriter(tar, path + "/");
        }
        if (status.isSymlink()) {
            var link = new LongNamedEntry(path, TarConstants.LF_SYMLINK);
            link.setLinkName(new String(file.readSymlink(), ISO_8859_1));
            begin(link, status);
            tar.closeArchiveEntry();
        } else if (status.isRegular()) {
            try (var content = file.open(false)) {
                // A network filesystem gives the present length only once the file is open.
                FileStatus now = content.status();
                var entry = new LongNamedEntry(path, TarConstants.LF_NORMAL);
                entry.setSize(now.size());
                begin(entry, now);
                VolumeFiles.send(content, now.size(), name, tar);
                tar.closeArchiveEntry();
            }
        }
        return null;
    }

    private void begin(LongNamedEntry entry, FileStatus status) throws IOException {
        entry.setMode(status.permissions());
        entry.setUserId(Integer.toUnsignedLong(status.uid()));
        entry.setGroupId(Integer.toUnsignedLong(status.gid()));
        // Whole seconds need no extended header.
        entry.setModTime(FileTime.from(VolumeEntry.printable(status.modified()).truncatedTo(ChronoUnit.SECONDS)));
        tar.putArchiveEntry(entry);
    }
}
