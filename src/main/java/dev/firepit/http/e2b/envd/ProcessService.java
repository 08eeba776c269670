package dev.firepit.http.e2b.envd;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.http.e2b.control.SandboxDocuments;
import dev.firepit.sandbox.recording.RecordedProcesses;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.vm.agent.GuestProcesses;
import dev.firepit.vm.agent.ProcessInfo;
import dev.firepit.vm.agent.ProcessSpec;
import dev.firepit.vm.agent.WindowSize;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** E2B's {@code process.Process}. */
final class ProcessService {
    static final Map<String, Consumer<ConnectCall>> METHODS = Map.of(
            "Start", ProcessService::start,
            "Connect", ProcessService::connect,
            "List", ProcessService::list,
            "SendInput", ProcessService::sendInput,
            "StreamInput", ProcessService::streamInput,
            "CloseStdin", rpc -> write(rpc, new byte[0], true),
            "SendSignal", ProcessService::sendSignal,
            "Update", ProcessService::update);

    private static final Map<String, Integer> SIGNALS = Map.of("SIGNAL_SIGKILL", 9, "SIGNAL_SIGTERM", 15);

    private ProcessService() {}

    private static void start(ConnectCall rpc) {
        E2bFields request = rpc.request();
        E2bFields process = request.object("process");
        String program = process.requiredText("cmd");
        // The clients run everything through bash, which an image may lack.
        var argv = new ArrayList<>(
                List.of(program.equals("/bin/bash") ? rpc.access().shell() : program));
        argv.addAll(process.texts("args"));
        Map<String, String> env = SandboxDocuments.variables(rpc.access().sandbox(), process.map("envs"));
        Optional<String> cwd =
                process.text("cwd").filter(path -> !path.isEmpty()).map(FileEntries::fromHome);
        ProcessSpec spec = rpc.access()
                .processSpec(
                        argv,
                        Optional.of(rpc.user()),
                        cwd,
                        env,
                        request.flag("stdin").orElse(true),
                        request.has("pty") ? Optional.of(size(request)) : Optional.empty(),
                        rpc.timeout());
        // The deadline is the call's, which is over once the command is; a server that it left running lives on.
        ProcessSpec noted = spec.sparingDaemons().withNote(note(request, process));
        new ProcessStream(rpc, rpc.access().processes(Via.E2B).startAcknowledged(noted)).send();
    }

    /** A command that has ended still gives its result if it is selected by pid. */
    private static void connect(ConnectCall rpc) {
        E2bFields selector = rpc.request().object("process");
        RecordedProcesses processes = rpc.access().processes(Via.E2B);
        ProcessInfo process = selector.has("tag")
                ? running(rpc)
                : processes.get(selector.number("pid").orElse(0));
        new ProcessStream(rpc, processes.resume(process)).send();
    }

    private static void list(ConnectCall rpc) {
        Stream<ObjectNode> running = processes(rpc).listRunning().stream().map(ProcessService::describe);
        rpc.reply(E2bJson.object().set("processes", E2bJson.array(running)));
    }

    private static void sendInput(ConnectCall rpc) {
        write(rpc, input(rpc.request()), false);
    }

    private static void streamInput(ConnectCall rpc) {
        int pid = running(rpc, rpc.request().object("start")).pid();
        rpc.whileConnected(() -> {
            for (var message = rpc.nextRequest(); message.isPresent(); message = rpc.nextRequest()) {
                if (message.get().has("data")) {
                    processes(rpc)
                            .writeStdin(
                                    pid,
                                    new ByteArrayInputStream(input(message.get().object("data"))),
                                    false);
                }
            }
        });
        rpc.reply(E2bJson.object());
    }

    private static byte[] input(E2bFields message) {
        E2bFields input = message.object("input");
        try {
            String data = input.text("stdin").or(() -> input.text("pty")).orElse("");
            return Base64.getDecoder().decode(data.replace('-', '+').replace('_', '/'));
        } catch (IllegalArgumentException e) {
            throw message.invalid("input", "isn't base64");
        }
    }

    private static void write(ConnectCall rpc, byte[] data, boolean close) {
        int pid = running(rpc).pid();
        rpc.whileConnected(() -> processes(rpc).writeStdin(pid, new ByteArrayInputStream(data), close));
        rpc.reply(E2bJson.object());
    }

    private static void sendSignal(ConnectCall rpc) {
        Integer signal = SIGNALS.get(rpc.request().requiredText("signal"));
        if (signal == null) {
            throw rpc.request().invalid("signal", "must be SIGNAL_SIGKILL or SIGNAL_SIGTERM");
        }
        processes(rpc).signal(running(rpc).pid(), signal);
        rpc.reply(E2bJson.object());
    }

    private static void update(ConnectCall rpc) {
        int pid = running(rpc).pid();
        if (rpc.request().has("pty")) {
            processes(rpc).resize(pid, size(rpc.request()));
        }
        rpc.reply(E2bJson.object());
    }

    /** The command that the request picks by pid or tag. One that has ended takes no input or signal. */
    private static ProcessInfo running(ConnectCall rpc) {
        return running(rpc, rpc.request());
    }

    private static ProcessInfo running(ConnectCall rpc, E2bFields message) {
        E2bFields selector = message.object("process");
        Optional<String> tag = selector.text("tag");
        Stream<ProcessInfo> found = tag.isPresent()
                ? processes(rpc).listRunning().stream()
                        .filter(process ->
                                tag.get().equals(noteOf(process).path("tag").textValue()))
                : Stream.of(processes(rpc).get(selector.number("pid").orElse(0)));
        return found.filter(ProcessInfo::running)
                .findFirst()
                .orElseThrow(() -> new FirepitException(ErrorCode.PROCESS_NOT_FOUND, "no such process is running"));
    }

    private static WindowSize size(E2bFields request) {
        E2bFields size = request.object("pty").object("size");
        // Clients send 0 where they have no terminal of their own to measure.
        return new WindowSize(
                size.number("cols").filter(cols -> cols != 0).orElse(80),
                size.number("rows").filter(rows -> rows != 0).orElse(24));
    }

    /** The fields that {@code List} must return, which the agent stores with the command. */
    private static String note(E2bFields request, E2bFields process) {
        ObjectNode note = E2bJson.object().set("envs", E2bJson.tree(process.map("envs")));
        process.text("cwd").ifPresent(cwd -> note.put("cwd", cwd));
        request.text("tag").ifPresent(tag -> note.put("tag", tag));
        if (StoredJson.bytes(note).length > ProcessSpec.MAX_NOTE_BYTES) {
            note.remove("envs");
        }
        return StoredJson.bytes(note).length > ProcessSpec.MAX_NOTE_BYTES ? "" : note.toString();
    }

    private static JsonNode noteOf(ProcessInfo process) {
        try {
            return StoredJson.MAPPER.readTree(process.note());
        } catch (IOException e) {
            return E2bJson.object();
        }
    }

    private static ObjectNode describe(ProcessInfo process) {
        JsonNode note = noteOf(process);
        ObjectNode description = E2bJson.object()
                .put("pid", process.pid())
                .put("tag", note.path("tag").textValue());
        ObjectNode config = description
                .putObject("config")
                .put("cmd", process.argv().stream().findFirst().orElse(""))
                .put("cwd", note.path("cwd").textValue());
        config.set("args", E2bJson.tree(process.argv().stream().skip(1).toList()));
        note.path("envs")
                .forEachEntry((name, value) -> config.withObjectProperty("envs").put(name, value.asText()));
        config.removeNulls();
        return description.removeNulls();
    }

    private static GuestProcesses processes(ConnectCall rpc) {
        return rpc.access().guest().processes();
    }
}
