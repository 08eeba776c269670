package dev.firepit.http.e2b.envd;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessOutput;
import java.util.Map;
import java.util.Optional;

/** A command's events as the reply to {@code Start} or {@code Connect}. */
final class ProcessStream {
    private static final Map<Integer, String> SIGNAL_DESCRIPTIONS =
            Map.of(1, "hangup", 2, "interrupt", 6, "aborted", 9, "killed", 11, "segmentation fault", 15, "terminated");

    private final ConnectCall rpc;
    private final ProcessOutput output;
    private long lostBytes;
    private volatile boolean ended;

    ProcessStream(ConnectCall rpc, ProcessOutput output) {
        this.rpc = rpc;
        this.output = output;
    }

    /** Sends them all, and closes the reader. */
    void send() {
        try {
            JsonNode start = event("start", E2bJson.object().put("pid", output.pid()));
            rpc.stream(start, keepalive(), this::next, this::stop);
        } finally {
            if (!ended && rpc.wasCutOff()) {
                output.closeUnconfirmed(rpc.isRelayed());
            } else {
                output.detach();
            }
        }
    }

    /** It runs on the event loop, and makes a blocked {@link #next} fail. */
    private void stop() {
        if (!ended && rpc.wasCutOff()) {
            Thread.startVirtualThread(() -> output.closeUnconfirmed(rpc.isRelayed()));
        } else {
            output.close();
        }
    }

    private Optional<JsonNode> next() {
        if (ended) {
            return Optional.empty();
        }
        // The protocol has no offsets, so only the agent can know where a later Connect must go on.
        output.acknowledge(rpc::flush);
        return Optional.of(
                switch (output.next()) {
                    case ProcessEvent.Output(var channel, var _, byte[] data) ->
                        event("data", E2bJson.object().put(channel.wireName(), data));
                    case ProcessEvent.Gap(long from, long to) -> {
                        lostBytes += to - from;
                        yield keepalive();
                    }
                    case ProcessEvent.Exit exit -> {
                        ended = true;
                        requireWholeOutput(exit);
                        yield event("end", end(exit));
                    }
                });
    }

    /** The protocol has no event for a gap, so an error takes the place of the end. */
    private void requireWholeOutput(ProcessEvent.Exit exit) {
        if (lostBytes > 0) {
            throw new FirepitException(
                    ErrorCode.OUTPUT_LOST,
                    "the command exited with status %d, but %d bytes of its output were dropped while no client was connected; connect sooner, or send the output to a file"
                            .formatted(exit.exitCode(), lostBytes));
        }
    }

    private static ObjectNode end(ProcessEvent.Exit exit) {
        if (exit.timedOut()) {
            throw ConnectCall.deadlineExceeded();
        }
        boolean exited = exit.signal() == 0;
        String status = exited
                ? "exit status " + exit.exitCode()
                : "signal: " + SIGNAL_DESCRIPTIONS.getOrDefault(exit.signal(), "signal " + exit.signal());
        ObjectNode end = E2bJson.object()
                .put("exitCode", exited ? exit.exitCode() : -1)
                .put("exited", exited)
                .put("status", status);
        return exit.exitCode() == 0 ? end : end.put("error", exit.oomKilled() ? status + " (out of memory)" : status);
    }

    private static JsonNode event(String kind, ObjectNode content) {
        return E2bJson.object().set("event", E2bJson.object().set(kind, content));
    }

    private static JsonNode keepalive() {
        return event("keepalive", E2bJson.object());
    }
}
