package dev.firepit.app.bench;

import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.process.Command;
import dev.firepit.http.api.process.ExecResult;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.http.api.sandbox.LifecycleResource.Children;
import dev.firepit.http.api.sandbox.NewSandbox;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.util.List;

/** A sandbox over HTTP whose memory can be changed by a known amount. */
record BenchSandbox(ApiClient api, String id) implements AutoCloseable {
    /** Overwrites the same 5 MiB of a file in memory with bytes that differ each time. */
    private static final List<String> DIRTY_MEMORY =
            List.of("dd", "if=/dev/urandom", "of=/dev/shm/changed", "bs=1M", "count=5", "conv=notrunc", "status=none");

    static BenchSandbox create(ApiClient api, NewSandbox request) {
        return new BenchSandbox(
                api,
                api.post("/sandboxes", request, SandboxDocument.class)
                        .document()
                        .id());
    }

    void dirtyMemory() {
        run(DIRTY_MEMORY);
    }

    void run(List<String> argv) {
        ApiReply<ExecResult> result = exec(SimpleRequests.command(argv));
        if (result.document().exitCode() != 0) {
            throw new FirepitException(
                    GUEST_FAULT, "the guest couldn't run %s: %s".formatted(argv, result.compactJson()));
        }
    }

    ApiReply<ExecResult> exec(Command command) {
        return api.post(route("exec"), command, ExecResult.class);
    }

    /** Returns the new checkpoint's id. */
    String checkpoint() {
        return api.post(route("checkpoints"), new NoOptions(), CheckpointDocument.class)
                .document()
                .id();
    }

    BenchSandbox fork() {
        Children children =
                api.post(route("fork"), new NoOptions(), Children.class).document();
        return new BenchSandbox(api, children.items().getFirst().id());
    }

    /** Makes a call that needs no options, such as {@code pause}. */
    void post(String operation) {
        api.post(route(operation), new NoOptions());
    }

    String route(String rest) {
        return "/sandboxes/" + id + "/" + rest;
    }

    @Override
    public void close() {
        api.delete("/sandboxes/" + id);
    }
}
