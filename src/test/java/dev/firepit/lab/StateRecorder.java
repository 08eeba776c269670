package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.http.HttpRequest.BodyPublishers;
import java.time.Instant;
import java.util.UUID;

/**
 * A guest process that records the words it is sent, both in its memory and, unsynced, in a file that it holds open.
 * Tests use it to check that memory and disk survive an operation.
 */
public record StateRecorder(LabSandbox sandbox, int pid) {
    private static final String FILE = "/home/user/words";
    private static final String SCRIPT = """
            exec 3>>"$0"
            while read -r tag word; do
                held=$held$word
                printf %s "$word" >&3
                echo "$tag $held"
            done
            """;

    public static StateRecorder start(LabSandbox sandbox) {
        return new StateRecorder(sandbox, sandbox.start("sh", "-c", SCRIPT, FILE));
    }

    /** The same process in a copy of the sandbox. */
    public StateRecorder in(LabSandbox copy) {
        return new StateRecorder(copy, pid);
    }

    /** Appends a word, and returns all that the process then holds in memory. */
    public String append(String word) {
        String tag = UUID.randomUUID().toString();
        var api = sandbox.api();
        api.send(api.request(sandbox.path("/processes/" + pid + "/stdin"))
                        .POST(BodyPublishers.ofString(tag + " " + word + "\n")))
                .expect(204);
        try (var output = attach(0)) {
            output.until(_ ->
                    output.text("stdout").contains(tag) && output.text("stdout").endsWith("\n"));
            assertThat(output.seen("gap")).isEmpty();
            return output.text("stdout").lines().toList().getLast().substring(tag.length() + 1);
        }
    }

    public EventReader attach(long offset) {
        return EventReader.get(sandbox, "/processes/" + pid + "/output?offset=" + offset);
    }

    public String onDisk() {
        return new String(sandbox.download(FILE), UTF_8);
    }

    public StateRecorder assertHolds(String words) {
        assertThat(append("")).as("the memory of %s", sandbox.id()).isEqualTo(words);
        assertThat(onDisk()).as("the disk of %s", sandbox.id()).isEqualTo(words);
        return this;
    }

    /** Asserts what a cold boot leaves: the process is gone, and the file has the words. */
    public void assertOnlyTheDiskHolds(String words) {
        sandbox.api().get(sandbox.path("/processes/" + pid)).problem(404, "process_not_found");
        assertThat(onDisk()).isEqualTo(words);
    }

    public void assertClockIsRight() {
        Instant before = Instant.now();
        Instant guest = Instant.ofEpochMilli(
                Long.parseLong(sandbox.run("date", "+%s%3N").strip()));
        assertThat(guest).isBetween(before.minusSeconds(1), Instant.now().plusSeconds(1));
    }
}
