package dev.firepit.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.TreeWalker;
import dev.firepit.vm.agent.TarReader;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/** Unpacks a user's tar into one folder of a volume. Its entries all get the same owner, and lose their set-id bits. */
final class VolumeTarUnpacker {
    private static final int KEPT_MODE_BITS = 01777;

    private record OpenFolder(VolumePath path, Instant modified) {}

    private final VolumeEditor editor;
    private final ConfinedFile top;
    private final VolumePath folder;
    private final OwnerAndMode owner;

    /** The folders above the last entry. Each gets its time once the archive has left it, since filling changes that. */
    private final Deque<OpenFolder> unfinished = new ArrayDeque<>();

    VolumeTarUnpacker(VolumeEditor editor, ConfinedFile top, VolumePath folder, OwnerAndMode owner) {
        this.editor = editor;
        this.top = top;
        this.folder = folder;
        this.owner = owner;
    }

    void unpack(InputStream archive) throws IOException {
        var reader = new TarReader(archive);
        editor.ensureFolder(folder, owner).close();
        reader.forEach((entry, content) -> {
            VolumePath path = pathOf(entry.getName());
            try {
                if (!path.equals(folder)) {
                    finishFoldersOutside(path);
                    add(entry, path, content);
                }
            } catch (ErrnoException e) {
                throw VolumeErrors.at(path, "unpack", e);
            } catch (IOException e) {
                throw FirepitException.invalid("archive", "is cut off or damaged; send a whole tar, plain or gzipped");
            }
        });
        finishFoldersOutside(folder);
    }

    private void add(TarArchiveEntry entry, VolumePath path, InputStream content) throws IOException {
        if (entry.isCharacterDevice() || entry.isBlockDevice() || entry.isFIFO()) {
            throw invalidEntry(entry.getName(), "is a device or pipe");
        }
        OwnerAndMode attributes = owner.withMode((long) (entry.getMode() & KEPT_MODE_BITS));
        Instant modified = entry.getLastModifiedTime().toInstant();
        try (var parent = editor.ensureFolder(path.parent(), owner)) {
            if (entry.isDirectory()) {
                try (var made = editor.ensureFolder(path, attributes)) {
                    made.setMode(entry.getMode() & KEPT_MODE_BITS);
                }
                unfinished.push(new OpenFolder(path, modified));
            } else if (entry.isSymbolicLink()) {
                byte[] target = entry.getLinkName().getBytes(UTF_8);
                if (target.length == 0
                        || target.length > VolumePath.MAX_BYTES
                        || entry.getLinkName().contains("\0")) {
                    throw invalidEntry(entry.getName(), "is a link with no valid target");
                }
                editor.putSymlink(parent, path.last(), target, owner);
            } else if (entry.isLink()) {
                editor.putHardLink(parent, path.last(), pathOf(entry.getLinkName()));
            } else {
                editor.putFile(parent, path.last(), content, true, file -> {
                    attributes.orElse(OwnerAndMode.NEW_FILE).applyTo(file);
                    file.setTimes(null, modified);
                });
            }
        }
    }

    private void finishFoldersOutside(VolumePath path) throws ErrnoException {
        while (!unfinished.isEmpty() && !isBelow(path, unfinished.element().path)) {
            OpenFolder done = unfinished.pop();
            try (var found = TreeWalker.unlessMissing(() -> top.lookUp(done.path.names()))) {
                if (found != null) {
                    found.setTimes(null, done.modified);
                }
            }
        }
    }

    private static boolean isBelow(VolumePath path, VolumePath above) {
        int depth = above.names().size();
        return path.names().size() > depth && path.names().subList(0, depth).equals(above.names());
    }

    /** Like tar, it takes an absolute name as relative. */
    private VolumePath pathOf(String name) {
        if (List.of(name.split("/", -1)).contains("..")) {
            throw invalidEntry(name, "leads out of the folder");
        }
        return folder.resolve(VolumePath.parse("archive", name).names());
    }

    private static FirepitException invalidEntry(String name, String problem) {
        String shown = name.substring(0, Math.min(name.length(), 200)).replaceAll("\\p{Cntrl}", "?");
        return FirepitException.invalid("archive", "'%s' %s; leave it out".formatted(shown, problem));
    }
}
