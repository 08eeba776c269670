package dev.firepit.image;

import static dev.firepit.error.ErrorCode.INTERNAL;

import dev.firepit.error.FirepitException;
import java.io.IOException;

/** Reads the files that the binary carries. */
final class Resources {
    private Resources() {}

    static byte[] read(String name) {
        try (var content = Resources.class.getResourceAsStream(name)) {
            if (content == null) {
                throw new FirepitException(INTERNAL, "this build lacks %s; build it again".formatted(name));
            }
            return content.readAllBytes();
        } catch (IOException e) {
            throw FirepitException.couldNot("read " + name + " from the build", e);
        }
    }
}
