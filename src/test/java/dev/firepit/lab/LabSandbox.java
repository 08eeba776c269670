package dev.firepit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** A sandbox on a lab server. Closing deletes it, unless it is gone already. */
public record LabSandbox(LabClient api, String id) implements AutoCloseable {
    /** The API path of the sandbox, with a suffix such as {@code /exec}. */
    public String path(String suffix) {
        return "/sandboxes/" + id + suffix;
    }

    public JsonNode get() {
        return api.get(path("")).expect(200).json();
    }

    /** Sends a command document and returns the result document, whatever the exit code. */
    public JsonNode exec(Object command) {
        return api.post(path("/exec"), command).expect(200).json();
    }

    /** Runs a program that must succeed, and returns its standard output. */
    public String run(String... argv) {
        return stdoutOf(Map.of("argv", List.of(argv)));
    }

    /** Runs a script that must succeed in a login shell, and returns its standard output. */
    public String sh(String script) {
        return stdoutOf(Map.of("shell", script));
    }

    /** Makes an empty folder that no other test uses, owned by {@code user}. */
    public String newFolder() {
        String folder = "/home/user/" + UUID.randomUUID();
        api.post(path("/files/mkdir?path=" + folder)).expect(204);
        return folder;
    }

    private String stdoutOf(Object command) {
        JsonNode result = exec(command);
        assertThat(result.path("exitCode").asInt(-1))
                .as("%s gave %s", command, result)
                .isZero();
        return result.path("stdout").asText();
    }

    public byte[] download(String file) {
        return api.get(path("/files?path=" + file)).expect(200).bytes();
    }

    public void upload(String file, byte[] content) {
        api.put(path("/files?path=" + file), content).expect(200);
    }

    /** Starts a program in the background with its input open, and returns its pid. */
    public int start(String... argv) {
        var command = Map.of("argv", List.of(argv), "openStdin", true);
        return api.post(path("/processes"), command)
                .expect(201)
                .json()
                .path("pid")
                .asInt();
    }

    public String state() {
        return get().path("state").asText();
    }

    public void pause() {
        change("/pause", "paused");
    }

    public void suspend() {
        change("/suspend", "suspended");
    }

    public JsonNode resume() {
        return change("/resume", "running");
    }

    private JsonNode change(String verb, String state) {
        JsonNode changed = api.post(path(verb)).expect(200).json();
        assertThat(changed.path("state").asText()).isEqualTo(state);
        return changed;
    }

    /** Takes a checkpoint and returns its id. */
    public String checkpoint(Object options) {
        return api.post(path("/checkpoints"), options)
                .expect(201)
                .json()
                .path("id")
                .asText();
    }

    /** The checkpoints that were taken of this sandbox, oldest first. */
    public List<JsonNode> checkpoints() {
        return api.items("/checkpoints?sandbox=" + id);
    }

    public JsonNode rollBack(Object options) {
        return api.post(path("/rollback"), options).expect(200).json();
    }

    public List<LabSandbox> fork(Object options) {
        return api.post(path("/fork"), options)
                .expect(201)
                .json()
                .path("items")
                .valueStream()
                .map(child -> api.sandbox(child.path("id").asText()))
                .toList();
    }

    public JsonNode setNetwork(Map<String, ?> network) {
        return api.putJson(path("/network"), network).expect(200).json();
    }

    public List<JsonNode> egress() {
        return api.items(path("/egress?limit=1000"));
    }

    public void delete() {
        api.delete(path("")).expect(204);
    }

    @Override
    public void close() {
        Reply reply = api.delete(path(""));
        assertThat(reply.status()).as("%s", reply).isIn(204, 404);
    }
}
