package dev.firepit.volume;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.vm.agent.EscapedPaths;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** A path inside a volume, from its top folder. */
public record VolumePath(List<FileName> names) {
    static final int MAX_BYTES = 4095;

    public VolumePath {
        names = List.copyOf(names);
    }

    /** A slash at the start is optional. No link is ever followed, so {@code ..} simply drops the name before it. */
    public static VolumePath parse(String field, String text) {
        if (EscapedPaths.toBytes(text).length > MAX_BYTES) {
            throw FirepitException.invalid(field, "has a path of more than %d bytes".formatted(MAX_BYTES));
        }
        var names = new ArrayList<FileName>();
        for (String part : text.split("/", -1)) {
            if (part.equals("..")) {
                if (names.isEmpty()) {
                    throw FirepitException.invalid(field, "'%s' leads out of the volume".formatted(text));
                }
                names.removeLast();
            } else if (!part.isEmpty() && !part.equals(".")) {
                names.add(nameOf(field, part));
            }
        }
        return new VolumePath(names);
    }

    private static FileName nameOf(String field, String part) {
        try {
            return FileName.of(EscapedPaths.toBytes(part));
        } catch (ErrnoException e) {
            throw FirepitException.invalid(
                    field, "has a name with a NUL, or of more than %d bytes".formatted(FileName.MAX_BYTES));
        }
    }

    public boolean isTop() {
        return names.isEmpty();
    }

    VolumePath parent() {
        return new VolumePath(names.subList(0, names.size() - 1));
    }

    FileName last() {
        return names.getLast();
    }

    VolumePath resolve(List<FileName> below) {
        var all = new ArrayList<>(names);
        all.addAll(below);
        return new VolumePath(all);
    }

    /** The path in the form of {@link EscapedPaths}, if it isn't UTF-8. */
    Optional<String> escaped() {
        var bytes = new ByteArrayOutputStream();
        for (FileName name : names) {
            bytes.write('/');
            bytes.writeBytes(name.bytes());
        }
        return EscapedPaths.escape(bytes.toByteArray());
    }

    /** The last name, or a slash for the top folder. */
    public String name() {
        return isTop() ? "/" : last().toString();
    }

    @Override
    public String toString() {
        return names.stream().map(FileName::toString).collect(Collectors.joining("/", "/", ""));
    }
}
