package dev.firepit.build.oci;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.host.StoredJson;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** An image's configuration, in OCI's form or in Docker's, which adds to it. */
public record ImageConfig(JsonNode json) {
    /** Returns nothing for the configuration of anything else that a registry can hold, such as a Helm chart. */
    static Optional<ImageConfig> parse(byte[] raw) throws IOException {
        try {
            return Optional.of(StoredJson.MAPPER.readTree(raw))
                    .filter(json -> json.path("rootfs").isObject())
                    .map(ImageConfig::new);
        } catch (JsonProcessingException e) {
            return Optional.empty();
        }
    }

    /** The digests of the uncompressed layers, which together identify the image's filesystem. */
    public List<String> layers() {
        return json.at("/rootfs/diff_ids").valueStream().map(JsonNode::asText).toList();
    }

    public Map<String, String> env() {
        var env = new HashMap<String, String>();
        for (JsonNode pair : json.at("/config/Env")) {
            String[] parts = pair.asText().split("=", 2);
            if (parts.length == 2 && !parts[0].isEmpty()) {
                env.put(parts[0], parts[1]);
            }
        }
        return env;
    }

    public Optional<String> user() {
        return text("/config/User");
    }

    public Optional<String> workdir() {
        return text("/config/WorkingDir").map(path -> path.startsWith("/") ? path : "/" + path);
    }

    public List<String> entrypoint() {
        return words("/config/Entrypoint");
    }

    public List<String> cmd() {
        return words("/config/Cmd");
    }

    /** Each as {@code 80/tcp}. */
    public List<String> exposedPorts() {
        return json.at("/config/ExposedPorts")
                .propertyStream()
                .map(Map.Entry::getKey)
                .toList();
    }

    /** The arguments of its health check, or none. Only images in Docker's own format can have one. */
    public List<String> healthCheck() {
        List<String> test = words("/config/Healthcheck/Test");
        if (test.size() < 2) {
            return List.of();
        }
        List<String> shell = shell().isEmpty() ? List.of("/bin/sh", "-c") : shell();
        return switch (test.getFirst()) {
            case "CMD" -> test.subList(1, test.size());
            case "CMD-SHELL" ->
                Stream.concat(shell.stream(), test.stream().skip(1)).toList();
            default -> List.of();
        };
    }

    /** Its SHELL, or none. Like {@link #onBuild}, only images in Docker's own format have it. */
    public List<String> shell() {
        return words("/config/Shell");
    }

    public List<String> onBuild() {
        return words("/config/OnBuild");
    }

    private List<String> words(String pointer) {
        return json.at(pointer).valueStream().map(JsonNode::asText).toList();
    }

    String platform() {
        return text("/os").orElse("linux") + "/" + text("/architecture").orElse("amd64");
    }

    private Optional<String> text(String pointer) {
        return Optional.of(json.at(pointer).asText("")).filter(value -> !value.isEmpty());
    }
}
