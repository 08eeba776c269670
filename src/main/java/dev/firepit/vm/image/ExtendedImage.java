package dev.firepit.vm.image;

import dev.firepit.base.settings.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Builds a built-in template's disk into the cache folder, once: a copy of the base disk, with more software added.
 */
public final class ExtendedImage {
    /** The files of the code interpreter's service. */
    private static final List<String> SERVICE = List.of(
            "__init__.py",
            "__main__.py",
            "caller.py",
            "cells.mjs",
            "cells.sh",
            "context.py",
            "formats.py",
            "hooks.py",
            "jupyter.py",
            "kernel.py",
            "languages.py",
            "outputs.py",
            "package-lock.json",
            "package.json",
            "piped.py",
            "service.py",
            "warm.py");

    private static final List<String> SHARED = List.of("guest/chroot.sh", "guest/extend.sh");
    private static final List<String> PROGRAMS = List.of("resize2fs", "mount");

    static final ImageRecipe INTERPRETER = new ImageRecipe(
            "code interpreter's image",
            "setup --interpreter",
            Stream.of(
                            Stream.of("interpreter/build.sh", "interpreter/requirements.txt", "interpreter/reseed.c"),
                            SERVICE.stream().map(name -> "interpreter/firepit_interpreter/" + name),
                            SHARED.stream())
                    .flatMap(files -> files)
                    .toList(),
            PROGRAMS);

    private static final ImageRecipe DOCKER = new ImageRecipe(
            "Docker template's image",
            "setup --docker",
            Stream.concat(Stream.of("docker/build.sh", "docker/start-docker"), SHARED.stream())
                    .toList(),
            PROGRAMS);

    private final Settings settings;
    private final String name;
    private final ImageRecipe recipe;
    private final Path baseDisk;
    private final String digest;

    private ExtendedImage(Settings settings, GuestImage image, String name, ImageRecipe recipe) {
        this.settings = settings;
        this.name = name;
        this.recipe = recipe;
        baseDisk = image.baseDisk();
        digest = recipe.digest(image.baseDigest());
    }

    /** The base disk with Jupyter and its libraries. */
    public static ExtendedImage interpreter(Settings settings, GuestImage image) {
        return new ExtendedImage(settings, image, "interpreter", INTERPRETER);
    }

    /** The base disk with Debian's packages of Docker. */
    public static ExtendedImage docker(Settings settings, GuestImage image) {
        return new ExtendedImage(settings, image, "docker", DOCKER);
    }

    /** Returns a digest of the recipe and the base disk, which identifies the disk before it is built. */
    public String digest() {
        return digest;
    }

    /** Returns the disk, a sparse ext4 image. */
    public Path ensure(Consumer<String> progress) {
        var cache = new ImageCache(settings);
        String entry = "image-%s-%s".formatted(name, digest.substring(0, GuestImages.NAME_DIGITS));
        return cache.ensure(entry, progress, draft -> {
                    progress.accept("building the %s, once; this takes about a minute".formatted(recipe.title()));
                    var inputs = new ArrayList<>(List.of(baseDisk));
                    if (recipe.equals(DOCKER)) {
                        GuestImages.aptSources(settings).ifPresent(inputs::add);
                    }
                    recipe.build(draft, inputs, cache.resolve("build.log"), progress);
                })
                .resolve("root.ext4");
    }
}
