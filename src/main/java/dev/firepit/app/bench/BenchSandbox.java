package dev.firepit.app.bench;

import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import java.util.List;

/** A sandbox over HTTP whose memory can be changed by a known amount. */
record BenchSandbox(ApiClient api, String id) implements AutoCloseable {
    /** Overwrites the same 5 MiB of a file in memory with bytes that differ each time. */
    private static final List<String> CHANGE =
            List.of("dd", "if=/dev/urandom", "of=/dev/shm/changed", "bs=1M", "count=5", "conv=notrunc", "status=none");

    static BenchSandbox create(ApiClient api, int memoryMib) {
        return new BenchSandbox(
                api, idOf(api.post("/sandboxes", ApiClient.object().put("memoryMib", memoryMib))));
    }

    static String idOf(JsonNode document) {
        return document.path("id").asText();
    }

    void change() {
        run(CHANGE);
    }

    void run(List<String> argv) {
        JsonNode result = post("exec", command(argv));
        if (result.path("exitCode").asInt(-1) != 0) {
            throw new FirepitException(GUEST_FAULT, "the guest couldn't run %s: %s".formatted(argv, result));
        }
    }

    static ObjectNode command(List<String> argv) {
        ObjectNode command = ApiClient.object();
        argv.forEach(command.putArray("argv")::add);
        return command;
    }

    String route(String rest) {
        return "/sandboxes/" + id + "/" + rest;
    }

    JsonNode post(String operation) {
        return post(operation, ApiClient.object());
    }

    JsonNode post(String operation, JsonNode body) {
        return api.post(route(operation), body);
    }

    @Override
    public void close() {
        api.delete("/sandboxes/" + id);
    }
}
