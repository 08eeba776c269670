package dev.firepit.app.cli.options;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.sandbox.MountDocument;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that names the volumes to mount. */
public final class VolumeOption {
    public static final String LABEL = "NAME[/SUBPATH]:/PATH[:ro]";

    private static final Pattern MOUNT = Pattern.compile("([^:/]+)(?:/([^:]*))?:([^:]+)(?::(ro|rw))?");

    @Option(names = "--volume", paramLabel = LABEL, description = "Mount a volume, or a folder of it. Repeatable.")
    List<String> volumes = new ArrayList<>();

    public @Nullable List<MountDocument> request() {
        return volumes.isEmpty()
                ? null
                : volumes.stream().map(text -> parse("--volume", text)).toList();
    }

    public static MountDocument parse(String option, String text) {
        Matcher parts = MOUNT.matcher(text);
        if (!parts.matches()) {
            throw FirepitException.invalid(
                    option,
                    "'%s' isn't a volume's name and a folder; write NAME:/PATH, or NAME:/PATH:ro to only read"
                            .formatted(text));
        }
        return new MountDocument(parts.group(1), parts.group(3), "ro".equals(parts.group(4)), parts.group(2));
    }
}
