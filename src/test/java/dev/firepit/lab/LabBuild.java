package dev.firepit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.Map;
import java.util.stream.Collectors;

/** A build on a lab server. */
public record LabBuild(LabClient api, String id) {
    public static LabBuild start(LabClient api, Map<String, ?> request) {
        return new LabBuild(
                api, api.post("/builds", request).expect(202).json().path("id").asText());
    }

    /** Returns the upload's id. */
    public static String upload(LabClient api, byte[] content) {
        return api.send(api.request("/uploads").POST(BodyPublishers.ofByteArray(content)))
                .expect(201)
                .json()
                .path("id")
                .asText();
    }

    public JsonNode get() {
        return api.get("/builds/" + id).expect(200).json();
    }

    public String log() {
        return api.items("/builds/" + id + "/log?limit=1000").stream()
                .map(line -> line.path("text").asText() + "\n")
                .collect(Collectors.joining());
    }

    private JsonNode await(String state) {
        Deadlines.eventually().atMost(Deadlines.BOOT).until(() -> get().has("finishedAt"));
        JsonNode build = get();
        assertThat(build.path("state").asText()).as(() -> build + "\n" + log()).isEqualTo(state);
        return build;
    }

    public LabBuild awaitReady() {
        await("ready");
        return this;
    }

    /** Waits for the build to fail, and returns the reason. */
    public String awaitFailure() {
        return await("failed").path("failure").asText();
    }

    public void awaitLine(String line) {
        Deadlines.eventually()
                .atMost(Deadlines.BOOT)
                .until(() -> log().lines().anyMatch(line::equals) || get().has("finishedAt"));
        assertThat(log().lines()).as(() -> get().toString()).contains(line);
    }

    /** Waits until the build is ready, and creates a sandbox from this exact build. */
    public LabSandbox create() {
        return api.create(Map.of("template", await("ready").path("template").asText() + ":" + id));
    }
}
