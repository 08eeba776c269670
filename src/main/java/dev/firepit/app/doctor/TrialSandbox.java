package dev.firepit.app.doctor;

import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;

import dev.firepit.app.client.SimpleRequests;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.process.ExecResult;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.util.ArrayList;
import java.util.List;

/** A sandbox of the scratch server, with a state in its disk, its memory and a process that a step can check. */
record TrialSandbox(ScratchHost host, String id) {
    private static final String START_PROCESS = "setsid sleep 86400 </dev/null >/dev/null 2>&1 & echo $! >~/pid";
    private static final String WRITE_STATE = "echo \"$1\" >~/state && echo \"$1\" >/dev/shm/state";
    private static final String READ_STATE =
            "echo \"disk=$(cat ~/state) memory=$(cat /dev/shm/state) process=$(cat /proc/$(cat ~/pid)/comm)\"";

    static TrialSandbox create(ScratchHost host) {
        return new TrialSandbox(
                host,
                host.api()
                        .post("/sandboxes", SimpleRequests.defaultSandbox(), SandboxDocument.class)
                        .document()
                        .id());
    }

    static void expect(String what, Object found, Object wanted) {
        if (!found.equals(wanted)) {
            throw new FirepitException(GUEST_FAULT, "%s is '%s', and should be '%s'".formatted(what, found, wanted));
        }
    }

    /** Runs a script that must succeed, and returns its output. The arguments are its {@code $1} and so on. */
    String run(String script, String... arguments) {
        ExecResult result = exec(script, arguments);
        if (result.exitCode() != 0) {
            throw new FirepitException(
                    GUEST_FAULT,
                    "`%s` exited with status %d in the sandbox: %s"
                            .formatted(
                                    script, result.exitCode(), result.stderr().strip()));
        }
        return result.stdout().strip();
    }

    ExecResult exec(String script, String... arguments) {
        var argv = new ArrayList<>(List.of("/bin/sh", "-c", script, "sh"));
        argv.addAll(List.of(arguments));
        return host.api()
                .post(route("exec"), SimpleRequests.command(argv), ExecResult.class)
                .document();
    }

    void startProcess() {
        run(START_PROCESS);
    }

    void writeState(String word) {
        run(WRITE_STATE, word);
    }

    /** Checks that the disk and the memory hold this word, and that the process still runs. */
    void expectState(String whose, String word) {
        expect(whose + " state", run(READ_STATE), "disk=%s memory=%s process=sleep".formatted(word, word));
    }

    /** Makes a call that needs no options, such as {@code pause}, and checks the state that it leads to. */
    void change(String operation, String state) {
        SandboxDocument changed = host.api()
                .post(route(operation), new NoOptions(), SandboxDocument.class)
                .document();
        expect("the sandbox's state after a " + operation, changed.state(), state);
    }

    void delete() {
        host.api().delete("/sandboxes/" + id);
    }

    String route(String rest) {
        return "/sandboxes/" + id + "/" + rest;
    }
}
