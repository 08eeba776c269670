package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A volume, called through the native API. */
public record LabVolume(LabClient api, String name) implements AutoCloseable {
    public static LabVolume create(LabClient api, String name) {
        api.post("/volumes", Map.of("name", name)).expect(201);
        return new LabVolume(api, name);
    }

    public static LabVolume create(LabClient api, String name, int sizeMib) {
        api.post("/volumes", Map.of("name", name, "sizeMib", sizeMib)).expect(201);
        return new LabVolume(api, name);
    }

    /** Takes {@code clone} or {@code snapshot}. */
    public LabVolume copy(String kind, String copy) {
        api.post("/volumes/" + name + "/" + kind, Map.of("name", copy)).expect(201);
        return new LabVolume(api, copy);
    }

    public LabVolume through(LabClient other) {
        return new LabVolume(other, name);
    }

    public JsonNode get() {
        return api.get("/volumes/" + name).expect(200).json();
    }

    public String id() {
        return get().path("id").asText();
    }

    public long usedBytes() {
        return get().path("usedBytes").asLong();
    }

    /** A route for its files. The action is empty, or one such as {@code /stat}. */
    public String route(String action, String path) {
        return "/volumes/%s/files%s?path=%s".formatted(name, action, LabClient.escape(path));
    }

    public Reply put(String path, byte[] content) {
        return api.put(route("", path), content);
    }

    public void write(String path, String text) {
        put(path, text.getBytes(UTF_8)).expect(200);
    }

    public String read(String path) {
        return api.get(route("", path)).expect(200).text();
    }

    public JsonNode stat(String path) {
        return api.get(route("/stat", path)).expect(200).json();
    }

    public List<String> names(String folder) {
        return api.items(route("/list", folder)).stream()
                .map(item -> item.path("name").asText())
                .toList();
    }

    /** Its top folder in that server's store. */
    public Path folderIn(LabServer server) {
        return server.dataDir().resolve("store/volumes").resolve(id()).resolve("files");
    }

    @Override
    public void close() {
        api.delete("/volumes/" + name).expect(204);
    }
}
