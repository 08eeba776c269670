package dev.firepit.build.oci;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a container image comes from. */
public sealed interface ImageSource {
    /** The image's name, for the build log. */
    String name();

    /** A {@code docker save} or OCI archive. */
    record Archive(Path file) implements ImageSource {
        @Override
        public String name() {
            return "the archive";
        }
    }

    /** The credentials for one registry. They last only as long as the build, and are never stored. */
    record Login(String registry, String username, String password) {
        @Override
        public String toString() {
            return username + "@" + registry;
        }
    }

    /**
     * An image in a registry.
     *
     * @param registry a host, with its port if it has one
     * @param path the repository, with its tag or its digest
     * @param plain whether to do without TLS
     */
    record Remote(String registry, String path, boolean plain) implements ImageSource {
        static final String HUB = "docker.io";
        private static final int MAX_LENGTH = 512;
        private static final Pattern REGISTRY = Pattern.compile("[a-z0-9][a-z0-9.-]*(:\\d{1,5})?");
        private static final Pattern PATH =
                Pattern.compile("([a-z0-9][a-z0-9._/-]*)(:\\w[\\w.-]{0,127})?(@sha256:[0-9a-f]{64})?");

        /** Parses a reference as Docker does. A leading {@code http://} turns TLS off. */
        public static Remote parse(String field, String typed) {
            String text = typed.strip().replaceFirst("^(https?|docker)://", "");
            String[] parts = text.split("/", 2);
            boolean hosted = parts.length == 2 && isRegistry(parts[0]);
            String registry = hosted ? registryOf(parts[0]) : HUB;
            Matcher path = PATH.matcher(hosted ? parts[1] : text);
            if (text.length() > MAX_LENGTH || !REGISTRY.matcher(registry).matches() || !path.matches()) {
                throw FirepitException.invalid(
                        field,
                        "'%s' names no image; write [REGISTRY/]NAME[:TAG][@sha256:DIGEST], with the name in lower case"
                                .formatted(typed));
            }
            String version = path.group(3) != null ? path.group(3) : requireNonNullElse(path.group(2), ":latest");
            String library = registry.equals(HUB) && !path.group(1).contains("/") ? "library/" : "";
            return new Remote(
                    registry, library + path.group(1) + version, typed.strip().startsWith("http://"));
        }

        /** Whether the first part of a reference names a registry, rather than a repository of Docker Hub. */
        static boolean isRegistry(String part) {
            return part.matches(".*[.:].*|localhost");
        }

        static boolean isLoopback(String registry) {
            return registry.matches("(localhost|127\\.[\\d.]+)(:\\d+)?");
        }

        /** Normalizes a registry's name. */
        public static String registryOf(String typed) {
            String host = typed.strip()
                    .toLowerCase(Locale.ROOT)
                    .replaceFirst("^https?://", "")
                    .replaceFirst("/.*", "");
            return host.endsWith("." + HUB) ? HUB : host;
        }

        @Override
        public String name() {
            return registry + "/" + path;
        }
    }
}
