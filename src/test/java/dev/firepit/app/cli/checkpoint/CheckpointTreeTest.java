package dev.firepit.app.cli.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.app.cli.SampleDocuments;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** The trees that {@code checkpoint ls} draws. */
class CheckpointTreeTest {
    private static final Instant NOW = SampleDocuments.CREATED_AT.plusSeconds(300);

    private final List<CheckpointDocument> checkpoints = new ArrayList<>();

    @Test
    void sideBranchesAreIndentedAndTreesAreApart() {
        checkpoints.add(SampleDocuments.checkpoint("a", null, "\033[31mclean\033]0;title\007\n", 5 << 20));
        add("b", "a");
        add("c", "b");
        add("d", "b");
        add("e", "a");
        add("f", "e");
        add("g", "f");
        checkpoints.add(SampleDocuments.checkpoint("x", "deleted", null, 3L << 30));
        var sandboxes = new ArrayList<SandboxDocument>();
        for (String at : List.of("d", "g", "g", "g", "g", "g")) {
            sandboxes.add(SampleDocuments.sandbox("s" + sandboxes.size(), at, Map.of()));
        }

        assertThat(new CheckpointTree(checkpoints, _ -> true).draw(sandboxes, NOW))
                .isEqualTo("""
                ID       NAME   KIND  ORIGIN   AGE  OWN      SANDBOXES
                * a      clean  full  request  5m   5.0 MiB
                ├─* b    -      full  request  5m   4 KiB
                │ ├─* c  -      full  request  5m   4 KiB
                │ * d    -      full  request  5m   4 KiB    s0
                * e      -      full  request  5m   4 KiB
                * f      -      full  request  5m   4 KiB
                * g      -      full  request  5m   4 KiB    s1,s2,s3 and 2 more

                * x      -      full  request  5m   3.0 GiB""");
    }

    @Test
    void aLongHistoryStaysAtTheLeftThoughItBranchesAtEveryStep() {
        int steps = 20_000;
        for (int i = 1; i <= steps; i++) {
            add("c" + i, "c" + (i - 1));
            add("left" + i, "c" + i);
        }

        List<String> rows = new CheckpointTree(checkpoints, _ -> true)
                .draw(List.of(), NOW)
                .lines()
                .skip(1)
                .toList();

        assertThat(rows).hasSize(2 * steps).allMatch(row -> row.startsWith("* ") || row.startsWith("├─* "));
    }

    @Test
    void aFilteredTreeJoinsCheckpointsAcrossThoseLeftOut() {
        add("a", null);
        add("hidden", "a");
        add("b", "hidden");
        add("c", "hidden");

        var tree =
                new CheckpointTree(checkpoints, checkpoint -> !checkpoint.id().equals("hidden"));

        assertThat(tree.draw(List.of(), NOW)
                        .lines()
                        .skip(1)
                        .map(row -> row.substring(0, 5).strip()))
                .containsExactly("* a", "├─* b", "* c");
    }

    private void add(String id, @Nullable String parent) {
        checkpoints.add(SampleDocuments.checkpoint(id, parent, null, 4096));
    }
}
