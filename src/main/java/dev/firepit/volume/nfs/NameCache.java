package dev.firepit.volume.nfs;

import dev.firepit.base.host.FileName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;

/** Where files were last seen, for all volumes together. An entry is only a hint, which is checked at each use. */
final class NameCache {
    private static final int MAX_ENTRIES = 65_536;

    /** Outdated entries can form a loop. */
    private static final int MAX_DEPTH = 2048;

    private record Inode(String volume, long number) {}

    private record Place(long folder, FileName name) {}

    /** In the order of use. */
    private final LinkedHashMap<Inode, Place> places = new LinkedHashMap<>(16, 0.75f, true);

    synchronized void remember(String volume, long inode, long folder, FileName name) {
        places.put(new Inode(volume, inode), new Place(folder, name));
        if (places.size() > MAX_ENTRIES) {
            places.pollFirstEntry();
        }
    }

    /** The names that lead from the folder {@code top} to the inode. */
    synchronized Optional<List<FileName>> path(String volume, long top, long inode) {
        var names = new ArrayList<FileName>();
        for (long at = inode; at != top; ) {
            Place place = places.get(new Inode(volume, at));
            if (place == null || names.size() == MAX_DEPTH) {
                return Optional.empty();
            }
            names.add(place.name);
            at = place.folder;
        }
        return Optional.of(names.reversed());
    }
}
