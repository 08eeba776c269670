package dev.firepit.http.api;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Running a command and waiting for it or streaming its output. */
@ExtendWith(Lab.class)
class ExecIT {
    private final LabSandbox sandbox;

    ExecIT(LabSandbox sandbox) {
        this.sandbox = sandbox;
    }

    @Test
    void quickCommandsKeepTheirOutputAndExitCode() {
        JsonNode expected = LabClient.parse("""
                {"exitCode": 3, "stdout": "a\\n", "stderr": "b\\n", "timedOut": false, "truncated": false}""");
        for (int i = 0; i < 200; i++) {
            assertThat(sandbox.exec(Map.of("argv", List.of("sh", "-c", "echo a; echo b >&2; exit 3"))))
                    .isEqualTo(expected);
        }
    }

    @Test
    void argumentsReachTheProgramUntouched() {
        assertThat(sandbox.run("printf", "[%s]", "a b", "", "$HOME;*", "é\n'\"", "😀"))
                .isEqualTo("[a b][][$HOME;*][é\n'\"][😀]");
    }

    @Test
    void characterPrintedByteByByteArrivesWhole() {
        assertThat(sandbox.run("sh", "-c", "printf '\\342'; sleep 0.1; printf '\\202'; sleep 0.1; printf '\\254'"))
                .isEqualTo("€");
    }

    @Test
    void megabyteOfCjkGoesThroughStdinAndBack() {
        String text = "漢字かな".repeat(90_000);
        var command = Map.of("argv", List.of("cat"), "stdin", text);

        assertThat(sandbox.exec(command).path("stdout").asText()).isEqualTo(text);
        try (var events = EventReader.exec(sandbox, command)) {
            events.until("exit");
            assertThat(events.text("stdout")).isEqualTo(text);
        }
    }

    @Test
    void commandMayIgnoreALargeStdin() {
        JsonNode result = sandbox.exec(Map.of("argv", List.of("echo", "done"), "stdin", "x".repeat(2 << 20)));

        assertThat(result.path("stdout").asText()).isEqualTo("done\n");
    }

    @Test
    void stdinIsEmptyUnlessGiven() {
        assertThat(sandbox.run("wc", "-c")).isEqualTo("0\n");
    }

    @Test
    void backgroundChildDoesNotHoldTheCallOpen() {
        assertThat(sandbox.sh("sleep 6001 & echo hi")).isEqualTo("hi\n");

        // pkill fails unless the child still lives.
        eventually().untilAsserted(() -> sandbox.run("pkill", "-xf", "sleep 6001"));
    }

    @Test
    void timeoutEndsTheWholeTreeAndFreesItsPort() {
        String server = "import socket, time; s = socket.create_server(('', 8123)); print('up', flush=True);"
                + " time.sleep(600)";
        var argv = List.of("sh", "-c", "setsid python3 -S -c \"$0\" & wait", server);
        long seconds = Deadlines.seconds(2).toSeconds();
        JsonNode result;
        // On a loaded host the timeout may come before the server listens, which would prove nothing.
        do {
            result = sandbox.exec(Map.of("argv", argv, "timeoutSeconds", seconds));
            seconds *= 3;
        } while (result.path("stdout").asText().isEmpty() && seconds < Deadlines.STEP.toSeconds());

        assertThat(result.path("stdout").asText()).isEqualTo("up\n");
        assertThat(result.path("timedOut").asBoolean()).isTrue();
        assertThat(result.path("exitCode").asInt()).isEqualTo(137);
        eventually()
                .untilAsserted(
                        () -> assertThat(sandbox.run("cat", "/proc/net/tcp")).doesNotContain(":%04X ".formatted(8123)));
    }

    @Test
    void userAndWorkingFolderHaveDefaultsAndCanBeChosen() {
        var argv = List.of("sh", "-c", "echo $(id -un) $HOME $PWD");

        assertThat(sandbox.exec(Map.of("argv", argv)).path("stdout").asText())
                .isEqualTo("user /home/user /home/user\n");
        assertThat(sandbox.exec(Map.of("argv", argv, "user", "root", "cwd", "/etc"))
                        .path("stdout")
                        .asText())
                .isEqualTo("root /root /etc\n");
    }

    @Test
    void commandVariablesOverrideTheSandboxs() {
        try (var own = sandbox.api().create(Map.of("env", Map.of("A", "sandbox", "B", "sandbox")))) {
            JsonNode result =
                    own.exec(Map.of("shell", "echo $A $B \"$C\"", "env", Map.of("B", "command", "C", "x=y z")));

            assertThat(result.path("stdout").asText()).isEqualTo("sandbox command x=y z\n");
            assertThat(own.get().has("env")).isFalse();
        }
    }

    @Test
    void waitedOutputIsCappedBetweenCharactersButAStreamLosesNothing() {
        // Seven bytes a line, which puts the cap of 4 MiB inside a character.
        var command = Map.of("argv", List.of("sh", "-c", "yes €€ | head -c 4900000; echo end >&2"));
        String whole = "€€\n".repeat(700_000);

        JsonNode result = sandbox.exec(command);
        assertThat(result.path("truncated").asBoolean()).isTrue();
        assertThat(result.path("stderr").asText()).isEqualTo("end\n");
        assertThat(result.path("stdout").asText()).isEqualTo("€€\n".repeat((4 << 20) / 7));
        try (var events = EventReader.exec(sandbox, command)) {
            events.until("exit");
            assertThat(events.text("stdout")).isEqualTo(whole);
        }
    }

    @Test
    void resultThatEscapesSwellIsSentInPiecesAndArrivesWhole() throws IOException, InterruptedException {
        String command = LabClient.toJson(Map.of("shell", "head -c 4M /dev/zero; head -c 1M /dev/zero >&2"));
        var request = sandbox.api().request(sandbox.path("/exec")).POST(BodyPublishers.ofString(command));

        var reply = sandbox.api().http().send(request.build(), BodyHandlers.ofString());

        assertThat(reply.headers().firstValue("Content-Length")).isEmpty();
        JsonNode result = LabClient.parse(reply.body());
        assertThat(result.path("stdout").asText()).isEqualTo("\0".repeat(4 << 20));
        assertThat(result.path("stderr").asText()).isEqualTo("\0".repeat(1 << 20));
    }

    @Test
    void streamSendsEachEventAtOnceAndKeepsAQuietConnectionAlive() {
        try (var events = EventReader.exec(sandbox, Map.of("argv", List.of("cat"), "openStdin", true))) {
            String stdin = sandbox.path("/processes/" + events.until("start").path("pid") + "/stdin");

            sandbox.api().post(stdin, "first").expect(204);
            events.untilPrinted("stdout", "first");
            events.until("keepalive");
            sandbox.api().post(stdin + "?close=true", "second").expect(204);

            assertThat(events.until("exit").path("exitCode").asInt(-1)).isZero();
            assertThat(events.text("stdout")).isEqualTo("firstsecond");
        }
    }

    @Test
    void commandOutlivesAClientThatGoesAway() {
        String process;
        // More than all the buffers hold: it can end only if the server lets go of its output.
        try (var events = EventReader.exec(sandbox, Map.of("shell", "head -c 20M /dev/zero; exit 7"))) {
            process = sandbox.path("/processes/" + events.until("start").path("pid"));
        }

        eventually()
                .untilAsserted(() -> assertThat(sandbox.api()
                                .get(process)
                                .json()
                                .path("exitCode")
                                .asInt())
                        .isEqualTo(7));
    }

    @Test
    void streamEndsWithAnErrorWhenItsSandboxIsDeleted() {
        try (var own = sandbox.api().create();
                var events = EventReader.exec(own, Map.of("argv", List.of("sleep", "600")))) {
            events.until("start");
            own.delete();

            JsonNode error = events.until("error");
            assertThat(error.path("code").asText()).isNotEmpty().isNotEqualTo("internal");
            assertThat(error.path("detail").asText()).isNotEmpty();
        }
    }
}
