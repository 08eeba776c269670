package dev.firepit.vm.agent;

import dev.firepit.base.error.FirepitException;
import java.io.InputStream;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/** Unpacks a user's tar into one folder, and refuses what would lead out of it. */
final class TarUpload {
    // As tar does for ordinary users, drop set-id bits: the files get a new owner.
    private static final int KEPT_MODE_BITS = 01777;

    private final TreeUpload tree;
    private final String user;
    private final String root;
    private final Set<String> links = new HashSet<>();

    TarUpload(TreeUpload tree, String user, String root) {
        this.tree = tree;
        this.user = user;
        this.root = root;
    }

    void unpack(InputStream archive, Consumer<String> onFile) {
        new TarReader(archive).forEach((entry, content) -> {
            String name = relativeName(entry.getName());
            if (!name.isEmpty()) {
                if (!entry.isDirectory()) {
                    onFile.accept(name);
                }
                add(entry, name, content);
            }
        });
        tree.finish();
    }

    private void add(TarArchiveEntry entry, String name, InputStream content) {
        var attributes = new TreeUpload.Attributes(
                user,
                entry.getMode() & KEPT_MODE_BITS,
                entry.getLastModifiedTime().toInstant());
        String path = root + "/" + name;
        if (entry.isDirectory()) {
            refuseLinkAt(name, name);
            tree.folder(path, attributes);
        } else if (entry.isSymbolicLink()) {
            links.add(tree.remember(name));
            tree.symbolicLink(path, user, entry.getLinkName());
        } else if (entry.isLink()) {
            String target = relativeName(entry.getLinkName());
            if (links.contains(target)) {
                links.add(tree.remember(name));
            }
            tree.hardLink(path, user, root + "/" + target);
        } else if (entry.isCharacterDevice() || entry.isBlockDevice() || entry.isFIFO()) {
            throw invalidEntry(name, "is a device or pipe");
        } else {
            tree.file(path, attributes, content);
        }
    }

    /** The name relative to the folder. Like tar, it takes an absolute name as relative. */
    private String relativeName(String given) {
        if (GuestPaths.hasDotDot(given)) {
            throw invalidEntry(given, "leads out of the folder");
        }
        String name = GuestPaths.normalize("/" + given).substring(1);
        if (name.length() > GuestPaths.MAX_LENGTH) {
            throw invalidEntry(name, "has too long a name");
        }
        for (int slash = name.indexOf('/'); slash >= 0; slash = name.indexOf('/', slash + 1)) {
            refuseLinkAt(name.substring(0, slash), name);
        }
        return name;
    }

    private void refuseLinkAt(String part, String name) {
        if (links.contains(part)) {
            throw invalidEntry(name, "lies behind one of the archive's own links");
        }
    }

    private static FirepitException invalidEntry(String name, String problem) {
        return FirepitException.invalid(
                "archive", "'%s' %s; leave it out".formatted(AgentErrors.printable(name), problem));
    }
}
