package dev.firepit.vm.image;

import dev.firepit.base.settings.Settings;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Builds the code interpreter's disk into the cache folder, once: the base disk, with Jupyter and its libraries added.
 */
public final class InterpreterImage {
    private static final List<String> SERVICE = List.of(
            "__init__.py",
            "__main__.py",
            "caller.py",
            "cells.mjs",
            "cells.sh",
            "context.py",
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

    static final ImageRecipe RECIPE = new ImageRecipe(
            "code interpreter's image",
            "setup --interpreter",
            Stream.concat(
                            Stream.of(
                                    "interpreter/build.sh",
                                    "interpreter/requirements.txt",
                                    "interpreter/reseed.c",
                                    "guest/chroot.sh"),
                            SERVICE.stream().map(name -> "interpreter/firepit_interpreter/" + name))
                    .toList(),
            List.of("resize2fs", "mount"));

    private final ImageCache cache;
    private final Path baseDisk;
    private final String digest;

    public InterpreterImage(Settings settings, GuestImage image) {
        cache = new ImageCache(settings);
        baseDisk = image.baseDisk();
        digest = RECIPE.digest(image.baseDigest());
    }

    /**
     * Returns a digest that identifies the disk. It is known before the disk is built, because every package in it is
     * pinned.
     */
    public String digest() {
        return digest;
    }

    /** Returns the disk, a sparse ext4 image. */
    public Path ensure(Consumer<String> progress) {
        String name = "image-interpreter-" + digest.substring(0, GuestImages.NAME_DIGITS);
        Path entry = cache.ensure(name, progress, draft -> {
            progress.accept("building the code interpreter's image, once; this takes about a minute");
            RECIPE.build(draft, Optional.of(baseDisk), cache.resolve("build.log"), progress);
        });
        return entry.resolve("interpreter.ext4");
    }
}
