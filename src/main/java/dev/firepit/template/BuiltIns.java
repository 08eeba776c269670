package dev.firepit.template;

import dev.firepit.image.GuestImage;
import dev.firepit.snapshot.Artifacts;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.List;

/** The templates that come with Firepit. Their disks are made on the host, and kept in the cache. */
@Singleton
public final class BuiltIns {
    private static final List<String> NAMES = List.of(Templates.BASE);

    private final GuestImage image;
    private final Artifacts artifacts;
    private final Template base;

    BuiltIns(GuestImage image, Artifacts artifacts) {
        this.image = image;
        this.artifacts = artifacts;
        base = describe(
                Templates.BASE,
                image.baseDigest(),
                new Blueprint(Defaults.OF_BASE, Size.DEFAULT, Startup.NONE, false, null));
    }

    /** {@code content} changes whenever the disk would. */
    private static Template describe(String name, String content, Blueprint blueprint) {
        return new Template(
                new Reference(name, Reference.DEFAULT_TAG),
                null,
                name,
                blueprint,
                Template.fingerprint(content, blueprint));
    }

    public static boolean isName(String name) {
        return NAMES.contains(name);
    }

    List<Template> all() {
        return List.of(base);
    }

    /** Its disk in the store. The length is a whole number of MiB. */
    public Path disk(Template template) {
        return artifacts.path(artifacts.keep(image.baseDisk(), image.baseDigest()));
    }

    /** The digests of the disks that are still wanted in the store. */
    List<String> artifacts() {
        return List.of(image.baseDigest());
    }
}
