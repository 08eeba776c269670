package dev.firepit.api;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.ApiClient;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Events;
import dev.firepit.lab.Flood;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Which clients a command waits for. */
@ExtendWith(Lab.class)
class ReattachIT {
    private static final Map<String, Object> COMMAND = Map.of("argv", Flood.ARGV, "openStdin", true);

    @Test
    void aCommandWaitsForAClientThatASuspendCutOff(ApiClient api) {
        try (var sandbox = api.create()) {
            Flood flood = cutOffBySuspend(sandbox).release();

            try (var events = Events.get(sandbox, flood.path() + "/output?offset=" + Flood.READY.length())) {
                events.until("exit");
                Flood.assertPrinted(events.bytes("stdout"), Flood.BYTES);
            }
        }
    }

    @Test
    void aCommandDoesNotWaitForAClientThatLeft(LabSandbox sandbox) {
        Flood flood;
        try (var events = Events.exec(sandbox, COMMAND)) {
            flood = ready(sandbox, events);
        }
        assertEndsUnread(flood);
    }

    @Test
    @Tag("heavy")
    void aForksCopyOfACommandWaitsForNobody(ApiClient api) {
        try (var sandbox = api.create();
                var events = Events.exec(sandbox, COMMAND)) {
            int pid = ready(sandbox, events).pid();
            try (var child = sandbox.fork(Map.of()).getFirst()) {
                assertEndsUnread(new Flood(child, pid));
            }
        }
    }

    @Test
    @Tag("long")
    void aCommandGoesOnWhenItsClientStaysAway(ApiClient api) {
        try (var sandbox = api.create()) {
            Flood flood = cutOffBySuspend(sandbox).release();
            assertThat(flood.get().path("running").asBoolean()).isTrue();

            eventually().atMost(Deadlines.BOOT).until(() -> flood.get().has("exitCode"));

            try (var events = Events.get(sandbox, flood.path() + "/output?offset=" + Flood.READY.length())) {
                assertThat(events.until("gap").path("from").asInt()).isEqualTo(Flood.READY.length());
            }
        }
    }

    /** The deadline is well within the three minutes that a waiting command would take. */
    private static void assertEndsUnread(Flood flood) {
        flood.release();
        eventually().atMost(Duration.ofMinutes(2)).until(() -> flood.get().has("exitCode"));
    }

    private static Flood cutOffBySuspend(LabSandbox sandbox) {
        try (var events = Events.exec(sandbox, COMMAND)) {
            Flood flood = ready(sandbox, events);
            sandbox.suspend();
            events.untilEnd();
            sandbox.resume();
            return flood;
        }
    }

    private static Flood ready(LabSandbox sandbox, Events events) {
        var flood = new Flood(sandbox, events.until("start").path("pid").asInt());
        events.untilPrinted("stdout", Flood.READY);
        return flood;
    }
}
