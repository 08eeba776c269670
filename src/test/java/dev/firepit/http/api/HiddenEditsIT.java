package dev.firepit.http.api;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.Reply;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ways in which a guest's root might hide an edit from a diff. {@code diff/hide.py} carries them out. */
@Tag("heavy")
@ExtendWith(Lab.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class HiddenEditsIT {
    private List<String> forged;
    private List<String> journalled;
    private Reply unlisted;

    @BeforeAll
    void hideEdits(LabClient api) throws IOException {
        try (var sandbox = api.create();
                var script = requireNonNull(getClass().getResourceAsStream("/diff/hide.py"))) {
            sandbox.upload("/tmp/hide.py", script.readAllBytes());
            String clean = checkpointAfter(sandbox, "prepare", "disk");
            String first = checkpointAfter(sandbox, "forge", "disk");
            // A full checkpoint doesn't empty the journal.
            String second = checkpointAfter(sandbox, "journal", "full");
            String third = checkpointAfter(sandbox, "unlist", "disk");
            forged = lines(api.get("/checkpoints/%s/diff?to=%s".formatted(clean, first)));
            journalled = lines(api.get("/checkpoints/%s/diff?to=%s".formatted(first, second)));
            unlisted = api.get("/checkpoints/%s/diff?to=%s".formatted(second, third));
            List.of(clean, first, second, third)
                    .forEach(id -> api.delete("/checkpoints/" + id).expect(204));
        }
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "restoring the old inode with its times, changed /w/times",
        "writing to a file's block on the device, changed /w/data",
        "writing to a link's block, changed /w/link",
        "pointing an extent at other data, changed /w/extents",
        "renaming an entry in its folder's block, added /w/renamed/game",
        "pointing an entry at another inode, changed /w/swapped/name",
        "making a folder's entry pose as a file's, changed /w/typed/folder/file",
        "giving a program a capability, changed /w/capability"
    })
    void theEditIsListed(String way, String line) {
        assertThat(forged).as(way).contains(line);
    }

    @Test
    void nothingElseIsListed() {
        assertThat(forged).contains("removed /w/renamed/name").hasSize(9);
    }

    @Test
    void anEditThatIsOnlyInTheJournalIsListed() {
        assertThat(journalled).containsExactly("added /w/journal/new", "removed /w/journal/old");
    }

    @Test
    void aFolderThatHidesAFileBehindADamagedEntryIsAnError() {
        assertThat(unlisted.problem(409, "snapshot_damaged").path("detail").asText())
                .contains("/w/unlisted");
    }

    private static String checkpointAfter(LabSandbox sandbox, String step, String kind) {
        JsonNode result = sandbox.exec(Map.of("argv", List.of("python3", "-B", "/tmp/hide.py", step), "user", "root"));
        assertThat(result.path("exitCode").asInt(-1)).as("%s", result).isZero();
        return sandbox.checkpoint(Map.of("kind", kind));
    }

    private static List<String> lines(Reply diff) {
        return diff.expect(200)
                .json()
                .path("items")
                .valueStream()
                .map(item ->
                        item.path("change").asText() + " " + item.path("path").asText())
                .toList();
    }
}
