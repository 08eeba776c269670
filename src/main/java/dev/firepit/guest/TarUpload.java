package dev.firepit.guest;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import java.io.InputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/** Unpacks a tar as requests that are sent ahead of their replies, so a small file costs no round trip. */
final class TarUpload {
    // Bounds what one archive makes the server remember: the names of its folders and links.
    private static final long MAX_REMEMBERED_BYTES = 32L << 20;
    private static final int BYTES_PER_NAME = 100;
    // As tar does for ordinary users, drop set-id bits: the files get a new owner.
    private static final int KEPT_MODE_BITS = 01777;

    private record Folder(String name, int mode, Instant modifiedAt) {}

    private final Call call;
    private final String user;
    private final String root;
    private final List<Folder> folders = new ArrayList<>();
    private final Set<String> links = new HashSet<>();
    private long rememberedBytes;

    TarUpload(Call call, String user, String root) {
        this.call = call;
        this.user = user;
        this.root = root;
    }

    void unpack(InputStream archive) {
        var tar = new TarReader(archive);
        for (TarArchiveEntry entry = tar.next(); entry != null; entry = tar.next()) {
            String name = inside(entry.getName());
            if (!name.isEmpty()) {
                add(entry, name, tar.content());
            }
        }
        // Last and innermost first, since filling a folder changes its time and may need more than its mode allows.
        folders.sort(Comparator.comparing(Folder::name).reversed());
        for (Folder folder : folders) {
            call.send(on(Operation.SET_ATTRIBUTES, folder.name())
                    .number(folder.mode())
                    .instant(folder.modifiedAt()));
        }
    }

    private void add(TarArchiveEntry entry, String name, InputStream content) {
        int mode = entry.getMode() & KEPT_MODE_BITS;
        Instant modifiedAt = entry.getLastModifiedTime().toInstant();
        if (entry.isDirectory()) {
            refuseLinkAt(name, name);
            folders.add(new Folder(remember(name), mode, modifiedAt));
            call.send(on(Operation.MKDIR, name));
        } else if (entry.isSymbolicLink()) {
            links.add(remember(name));
            call.send(on(Operation.LINK, name).flag(true).path("archive", entry.getLinkName()));
        } else if (entry.isLink()) {
            String target = inside(entry.getLinkName());
            if (links.contains(target)) {
                links.add(remember(name));
            }
            call.send(on(Operation.LINK, name).flag(false).path("archive", root + "/" + target));
        } else if (entry.isCharacterDevice() || entry.isBlockDevice() || entry.isFIFO()) {
            throw refused(name, "is a device or pipe");
        } else {
            var upload = new Upload(content);
            call.send(upload.first(user, root + "/" + name, false, OptionalInt.of(mode), Optional.of(modifiedAt)));
            upload.sendRest(call);
        }
    }

    /** The name relative to the folder. Like tar, it takes an absolute name as relative. */
    private String inside(String given) {
        if (GuestPaths.climbs(given)) {
            throw refused(given, "leads out of the folder");
        }
        String name = GuestPaths.tidy("/" + given).substring(1);
        if (name.length() > GuestPaths.MAX_LENGTH) {
            throw refused(name, "has too long a name");
        }
        for (int slash = name.indexOf('/'); slash >= 0; slash = name.indexOf('/', slash + 1)) {
            refuseLinkAt(name.substring(0, slash), name);
        }
        return name;
    }

    private void refuseLinkAt(String part, String name) {
        if (links.contains(part)) {
            throw refused(name, "lies behind one of the archive's own links");
        }
    }

    private String remember(String name) {
        rememberedBytes += BYTES_PER_NAME + name.length();
        if (rememberedBytes > MAX_REMEMBERED_BYTES) {
            throw new FirepitException(ErrorCode.TOO_LARGE, "the archive has too many folders and links; split it");
        }
        return name;
    }

    private Request on(Operation operation, String name) {
        return Request.onPath(operation, user, root + "/" + name);
    }

    private static FirepitException refused(String name, String problem) {
        return FirepitException.invalid("archive", "'%s' %s; leave it out".formatted(Refusal.printable(name), problem));
    }
}
