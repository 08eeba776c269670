package dev.firepit.build.oci;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** An image's configuration, in OCI's form. */
public record ImageConfig(JsonNode json) {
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

    String platform() {
        return text("/os").orElse("linux") + "/" + text("/architecture").orElse("amd64");
    }

    private Optional<String> text(String pointer) {
        return Optional.of(json.at(pointer).asText("")).filter(value -> !value.isEmpty());
    }
}
