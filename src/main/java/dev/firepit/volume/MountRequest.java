package dev.firepit.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.FileName;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A caller's request to mount a volume. Its paths have no empty parts and no slash at the end.
 *
 * @param field what a refusal puts before the name of a field, such as {@code volumes[0].}
 * @param subpath the folder within the volume, or empty for all of it
 */
public record MountRequest(String field, String name, String path, String subpath, boolean readOnly) {
    private static final int MAX_MOUNTS = 16;
    private static final int MAX_PATH_BYTES = 1024;

    /** A volume at, in or above one of these would break the guest or its agent. */
    private static final List<String> RESERVED = List.of("/proc", "/sys", "/dev", "/run/firepit");

    public MountRequest {
        VolumeService.requireValidName(field + "name", name);
        path = absolutePath(field + "path", path);
        subpath = normalize(field + "subpath", subpath);
        for (String reserved : RESERVED) {
            if (overlap(path, reserved)) {
                throw FirepitException.invalid(
                        field + "path",
                        "a volume at '%s' would hide the sandbox's own %s; choose another folder, such as /data"
                                .formatted(path, reserved));
            }
        }
    }

    public static String absolutePath(String field, String path) {
        String parts = normalize(field, path);
        if (!path.startsWith("/")) {
            throw FirepitException.invalid(field, "must be an absolute path, such as /data");
        }
        return "/" + parts;
    }

    private static String normalize(String field, String path) {
        if (path.getBytes(UTF_8).length > MAX_PATH_BYTES
                || path.codePoints()
                        .anyMatch(each ->
                                Character.isISOControl(each) || Character.getType(each) == Character.SURROGATE)) {
            throw FirepitException.invalid(
                    field, "must have at most %d bytes, and no control character".formatted(MAX_PATH_BYTES));
        }
        List<String> parts =
                Stream.of(path.split("/", -1)).filter(part -> !part.isEmpty()).toList();
        if (parts.stream()
                .anyMatch(part ->
                        part.equals(".") || part.equals("..") || part.getBytes(UTF_8).length > FileName.MAX_BYTES)) {
            throw FirepitException.invalid(field, "can't have '.', '..' or a name of over 255 bytes as a part");
        }
        return String.join("/", parts);
    }

    /** Checks that these mounts can be added to those at the paths that are taken. */
    public static void requireApart(List<MountRequest> requests, List<String> taken) {
        var paths = new ArrayList<>(taken);
        for (MountRequest request : requests) {
            if (paths.size() == MAX_MOUNTS) {
                throw FirepitException.invalid(
                        request.field + "path", "a sandbox may have %d mounts at most".formatted(MAX_MOUNTS));
            }
            for (String other : paths) {
                if (overlap(request.path, other)) {
                    throw FirepitException.invalid(
                            request.field + "path",
                            "a volume is mounted at '%s' too; give each a folder that is not in another's"
                                    .formatted(other));
                }
            }
            paths.add(request.path);
        }
    }

    private static boolean overlap(String one, String other) {
        return one.equals("/") || (one + "/").startsWith(other + "/") || (other + "/").startsWith(one + "/");
    }
}
