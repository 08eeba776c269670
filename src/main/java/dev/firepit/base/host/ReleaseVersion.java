package dev.firepit.base.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;

/** Gives the version of this build of Firepit. */
public final class ReleaseVersion {
    private ReleaseVersion() {}

    /** Returns {@code native} or {@code JVM}. */
    public static String build() {
        return System.getProperty("org.graalvm.nativeimage.imagecode") == null ? "JVM" : "native";
    }

    /** Reads the version from the resource that the build wrote. */
    public static String version() {
        try (var version = requireNonNull(ReleaseVersion.class.getResourceAsStream("/version.txt"))) {
            return new String(version.readAllBytes(), UTF_8).strip();
        } catch (IOException e) {
            throw FirepitException.couldNot("read the version", e);
        }
    }
}
