package dev.firepit.http.api;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.OutputFlood;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Tests which disconnected clients a command waits for before it drops their output. */
@ExtendWith(Lab.class)
class ReattachIT {
    private static final Map<String, Object> COMMAND = Map.of("argv", OutputFlood.ARGV, "openStdin", true);

    @Test
    void aCommandWaitsForAClientThatASuspendCutOff(LabClient api) {
        try (var sandbox = api.create()) {
            OutputFlood flood = cutOffBySuspend(sandbox).release();

            try (var events = EventReader.get(sandbox, flood.path() + "/output?offset=" + OutputFlood.READY.length())) {
                events.until("exit");
                OutputFlood.assertPrinted(events.bytes("stdout"), OutputFlood.BYTES);
            }
        }
    }

    @Test
    void aCommandDoesNotWaitForAClientThatLeft(LabSandbox sandbox) {
        OutputFlood flood;
        try (var events = EventReader.exec(sandbox, COMMAND)) {
            flood = ready(sandbox, events);
        }
        assertEndsUnread(flood);
    }

    @Test
    @Tag("heavy")
    void aForksCopyOfACommandWaitsForNobody(LabClient api) {
        try (var sandbox = api.create();
                var events = EventReader.exec(sandbox, COMMAND)) {
            int pid = ready(sandbox, events).pid();
            try (var child = sandbox.fork(Map.of()).getFirst()) {
                assertEndsUnread(new OutputFlood(child, pid));
            }
        }
    }

    @Test
    @Tag("long")
    void aCommandGoesOnWhenItsClientStaysAway(LabClient api) {
        try (var sandbox = api.create()) {
            OutputFlood flood = cutOffBySuspend(sandbox).release();
            assertThat(flood.get().path("running").asBoolean()).isTrue();

            eventually().atMost(Deadlines.BOOT).until(() -> flood.get().has("exitCode"));

            try (var events = EventReader.get(sandbox, flood.path() + "/output?offset=" + OutputFlood.READY.length())) {
                assertThat(events.until("gap").path("from").asInt()).isEqualTo(OutputFlood.READY.length());
            }
        }
    }

    /** The deadline is well within the three minutes that a waiting command would take. */
    private static void assertEndsUnread(OutputFlood flood) {
        flood.release();
        eventually().atMost(Duration.ofMinutes(2)).until(() -> flood.get().has("exitCode"));
    }

    private static OutputFlood cutOffBySuspend(LabSandbox sandbox) {
        try (var events = EventReader.exec(sandbox, COMMAND)) {
            OutputFlood flood = ready(sandbox, events);
            sandbox.suspend();
            events.untilEnd();
            sandbox.resume();
            return flood;
        }
    }

    private static OutputFlood ready(LabSandbox sandbox, EventReader events) {
        var flood = new OutputFlood(sandbox, events.until("start").path("pid").asInt());
        events.untilPrinted("stdout", OutputFlood.READY);
        return flood;
    }
}
