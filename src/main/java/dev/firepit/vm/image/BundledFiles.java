package dev.firepit.vm.image;

import static dev.firepit.base.error.ErrorCode.INTERNAL;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;

/** Reads the resources that are bundled in the binary. */
public final class BundledFiles {
    private BundledFiles() {}

    public static byte[] read(String name) {
        try (var content = BundledFiles.class.getResourceAsStream(name)) {
            if (content == null) {
                throw new FirepitException(INTERNAL, "this build lacks %s; build it again".formatted(name));
            }
            return content.readAllBytes();
        } catch (IOException e) {
            throw FirepitException.couldNot("read " + name + " from the build", e);
        }
    }
}
