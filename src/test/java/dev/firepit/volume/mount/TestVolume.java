package dev.firepit.volume.mount;

import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** A volume on a lab server. Closing deletes it. */
record TestVolume(LabClient api, String name) implements AutoCloseable {
    static TestVolume make(LabClient api) {
        return make(api, Map.of());
    }

    static TestVolume make(LabClient api, Map<String, Object> options) {
        var request = new HashMap<>(options);
        String name = "v-" + UUID.randomUUID();
        request.put("name", name);
        api.post("/volumes", request).expect(201);
        return new TestVolume(api, name);
    }

    Map<String, Object> at(String path) {
        return Map.of("name", name, "path", path);
    }

    /** A request for a sandbox that has the volume at {@code /data}. */
    Map<String, Object> request() {
        return Map.of("volumes", List.of(at("/data")));
    }

    LabSandbox newSandbox() {
        return api.create(request());
    }

    String path() {
        return "/volumes/" + name;
    }

    @Override
    public void close() {
        api.delete(path()).expect(204);
    }
}
