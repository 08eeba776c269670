package dev.firepit.http.api;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.OutputFlood;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What a sandbox keeps of its background commands. */
@ExtendWith(Lab.class)
@Tag("heavy")
class ResultsIT {
    private static final int LARGE = 1_000_000;

    private final LabClient api;

    ResultsIT(LabClient api) {
        this.api = api;
    }

    @Test
    @Tag("heavy")
    void resultsStayReadOrNotHoweverManyCommandsAreWaitedFor() {
        try (var sandbox = api.create()) {
            List<Integer> pids = IntStream.range(0, 200)
                    .mapToObj(n -> sandbox.start("sh", "-c", "echo $0; exit $0", String.valueOf(n)))
                    .toList();
            assertThat(stdout(sandbox, pids.getFirst(), 0)).isEqualTo("0\n");
            IntStream.range(0, 130).forEach(_ -> sandbox.run("true"));

            IntStream.range(0, 200)
                    .forEach(n -> assertThat(stdout(sandbox, pids.get(n), n)).isEqualTo(n + "\n"));
            assertThat(listed(sandbox)).containsSubsequence(pids);
        }
    }

    @Test
    void outputBeyondTheAgentsMemoryIsKeptWithItsChannels() {
        String script = "printf first >&2; sleep 0.1; %s; printf last >&2 #%s"
                .formatted(OutputFlood.printing(LARGE), "x".repeat(300));
        try (var sandbox = api.create()) {
            int wrapped = finished(sandbox, OutputFlood.printing(37 * 100_000));
            List<Integer> pids = IntStream.range(0, 10)
                    .mapToObj(_ -> finished(sandbox, script))
                    .toList();

            for (int pid : List.of(pids.getFirst(), pids.get(1), pids.getLast())) {
                try (var events = EventReader.get(sandbox, "/processes/" + pid + "/output")) {
                    events.until("exit");
                    assertThat(events.text("stderr")).isEqualTo("firstlast");
                    OutputFlood.assertPrinted(events.bytes("stdout"), LARGE);
                }
            }
            try (var events = EventReader.get(sandbox, "/processes/" + wrapped + "/output?offset=" + 37 * 50_001)) {
                events.until("exit");
                OutputFlood.assertPrinted(events.bytes("stdout"), 37 * 49_999);
            }
            JsonNode oldest = new OutputFlood(sandbox, pids.getFirst()).get();
            assertThat(oldest.path("argvTruncated").asBoolean()).isTrue();
            assertThat(script).startsWith(oldest.at("/argv/2").asText("none"));
        }
    }

    @Test
    void aReusedPidDoesNotReplaceAResult(LabSandbox sandbox) {
        int pid = finished(sandbox, "echo kept");
        String rewind = "echo %d >/proc/sys/kernel/ns_last_pid".formatted(pid - 1);
        JsonNode rewound = sandbox.exec(Map.of("argv", List.of("sh", "-c", rewind), "user", "root"));
        assertThat(rewound.path("exitCode").asInt(-1)).isZero();

        assertThat(sandbox.run("sh", "-c", "echo $$")).isNotEqualTo(pid + "\n");
        assertThat(stdout(sandbox, pid, 0)).isEqualTo("kept\n");
    }

    @Test
    @Tag("heavy")
    void outputThatAFullDiskCannotTakeIsAGapAndTheExitCodeStays() {
        try (var sandbox = api.create()) {
            sandbox.sh("fallocate -l $(($(df --output=avail -B1 . | tail -1) - 30000000)) filler");
            List<Integer> pids = IntStream.range(0, 6)
                    .mapToObj(_ -> finished(sandbox, OutputFlood.printing(LARGE) + "; exit 3"))
                    .toList();

            try (var events = EventReader.get(sandbox, "/processes/" + pids.getFirst() + "/output")) {
                assertThat(events.until("gap").path("to").asInt()).isEqualTo(LARGE);
                assertThat(events.until("exit").path("exitCode").asInt()).isEqualTo(3);
            }
            assertThat(stdout(sandbox, pids.getLast(), 3)).hasSize(LARGE);
        }
    }

    @Test
    @Tag("long")
    void pastTenThousandTheResultThatEndedFirstIsDroppedAndSaysSo() {
        try (var sandbox = api.create()) {
            var slow = new OutputFlood(sandbox, sandbox.start("head", "-n1"));
            int first = finished(sandbox, "echo first");
            int second = finished(sandbox, "echo second");
            IntStream.range(0, 9_998).parallel().forEach(_ -> sandbox.start("true"));
            assertThat(stdout(sandbox, first, 0)).isEqualTo("first\n");

            api.post(sandbox.path(slow.path() + "/stdin"), "late\n").expect(204);

            eventually()
                    .until(() -> api.get(sandbox.path("/processes/" + first)).status() != 200);
            api.get(sandbox.path("/processes/" + first + "/output")).problem(410, "result_dropped");
            assertThat(stdout(sandbox, second, 0)).isEqualTo("second\n");
            assertThat(stdout(sandbox, slow.pid(), 0)).isEqualTo("late\n");
            assertThat(listed(sandbox)).hasSize(10_000);
        }
    }

    private static int finished(LabSandbox sandbox, String script) {
        var process = new OutputFlood(sandbox, sandbox.start("sh", "-c", script));
        process.awaitExit();
        return process.pid();
    }

    private List<Integer> listed(LabSandbox sandbox) {
        return api.get(sandbox.path("/processes")).expect(200).json().findValues("pid").stream()
                .map(JsonNode::asInt)
                .toList();
    }

    private static String stdout(LabSandbox sandbox, int pid, int exitCode) {
        try (var events = EventReader.get(sandbox, "/processes/" + pid + "/output")) {
            assertThat(events.until("exit").path("exitCode").asInt()).isEqualTo(exitCode);
            return events.text("stdout");
        }
    }
}
