package dev.firepit.build.oci;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.NetNamespace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Downloads an image with skopeo, which picks the platform's manifest, verifies digests and decompresses layers. */
final class ImageDownloader {
    static final String FOLDER = "layers";

    private static final String PLATFORM = "linux/amd64";

    /** Patterns in skopeo's error messages, each with an explanation for the user. The first match is used. */
    private static final List<Map.Entry<String, String>> CAUSES = List.of(
            Map.entry("no image found in", "has no version for " + PLATFORM),
            Map.entry(
                    "digest did not match|does not match (provided|expected|selected)|checksum",
                    "doesn't match its digest: it is damaged or was tampered with"),
            Map.entry(
                    "toomanyrequests|too many requests|StatusCode: 429",
                    "is over its registry's limit on pulls; give a login,"
                            + " or have the operator set firepit.template.registry-mirrors"),
            Map.entry("manifest unknown|name unknown|not found", "doesn't exist; check its name and tag"),
            Map.entry(
                    "unauthorized|authentication required|denied|invalid username",
                    "was refused: the credentials are missing or wrong, or there is no such image"),
            Map.entry(
                    "HTTP response to HTTPS|not look like a TLS",
                    "is on a registry without TLS; to accept that, put http:// before its name"),
            Map.entry("502 \\(Bad Gateway", "is on a registry that doesn't answer, or whose TLS failed"),
            Map.entry(
                    "x509|certificate",
                    "is on a registry whose certificate isn't trusted; name its CA in firepit.egress.ca-file"));

    private final Bubblewrap tools;
    private final String name;
    private final String location;
    private final Optional<NetNamespace> network;
    private final boolean plain;
    private final Supplier<Optional<String>> refusal;

    private ImageDownloader(
            Bubblewrap tools,
            String name,
            String location,
            Optional<NetNamespace> network,
            boolean plain,
            Supplier<Optional<String>> refusal) {
        this.tools = tools;
        this.name = name;
        this.location = location;
        this.network = network;
        this.plain = plain;
        this.refusal = refusal;
    }

    /** {@code refusal} gives the reason for the gateway's latest refusal, if there was one. */
    static ImageDownloader ofRemote(
            Bubblewrap tools, ImageSource.Remote remote, NetNamespace network, Supplier<Optional<String>> refusal) {
        return new ImageDownloader(
                tools,
                "the image " + remote.name(),
                "docker://" + remote.name(),
                Optional.of(network),
                remote.plain(),
                refusal);
    }

    /**
     * Detects the archive's format. A newer {@code docker save} writes both Docker's and OCI's, and only Docker's is
     * sure to be complete, so that one is tried first.
     */
    static ImageDownloader ofArchive(Bubblewrap tools) throws IOException {
        String kind = "oci";
        try {
            tools.run(
                    Optional.empty(),
                    List.of(),
                    () -> {},
                    List.of("skopeo", "list-tags", "docker-archive:/etc/archive"));
            kind = "docker";
        } catch (Bubblewrap.Failure e) {
            // Treat it as an OCI archive. If it isn't one, reading its configuration reports that.
        }
        return new ImageDownloader(
                tools, "the archive", kind + "-archive:/etc/archive", Optional.empty(), false, Optional::empty);
    }

    String name() {
        return name;
    }

    ImageConfig config() throws IOException {
        // Without --raw, skopeo converts it to OCI's form, which has no health check.
        byte[] raw = skopeo(() -> {}, "inspect", "--", "--config", "--raw", location);
        var config = ImageConfig.parse(raw)
                .orElseThrow(() -> new FirepitException(
                        BUILD_FAILED,
                        "%s is not a container image, or is in a format that Docker has retired".formatted(name)));
        if (!config.platform().equals(PLATFORM)) {
            throw new FirepitException(
                    BUILD_FAILED, "%s is for %s; use one for %s".formatted(name, config.platform(), PLATFORM));
        }
        return config;
    }

    /** Leaves each layer in {@link #FOLDER} as a plain tar, named by its digest. */
    void layers(Runnable watch) throws IOException {
        skopeo(
                watch,
                "copy",
                "--src-",
                "--quiet",
                "--dest-decompress",
                "--remove-signatures",
                location,
                "dir:/work/" + FOLDER);
    }

    private byte[] skopeo(Runnable watch, String command, String flagPrefix, String... arguments) throws IOException {
        var argv = new ArrayList<>(
                List.of("skopeo", "--insecure-policy", "--override-os=linux", "--override-arch=amd64", command));
        if (network.isPresent()) {
            argv.addAll(List.of("--authfile=/etc/auth.json", "--retry-times=1", flagPrefix + "tls-verify=" + !plain));
        }
        argv.addAll(List.of(arguments));
        try {
            return tools.run(network, List.of(), watch, argv);
        } catch (Bubblewrap.Failure e) {
            throw new FirepitException(BUILD_FAILED, explain(String.valueOf(e.getMessage())), e);
        }
    }

    private String explain(String errorLine) {
        String otherwise =
                network.isPresent() ? "couldn't be fetched" : "isn't one image from `docker save` or in OCI's layout";
        String cause = refusal.get()
                .map(why -> "can't be reached: " + why)
                .or(() -> CAUSES.stream()
                        .filter(known -> Pattern.compile(known.getKey(), Pattern.CASE_INSENSITIVE)
                                .matcher(errorLine)
                                .find())
                        .map(Map.Entry::getValue)
                        .findFirst())
                .orElse(otherwise);
        return "%s %s (%s)".formatted(name, cause, errorLine);
    }
}
