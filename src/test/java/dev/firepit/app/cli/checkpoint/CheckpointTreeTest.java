package dev.firepit.app.cli.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.client.ApiClient;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class CheckpointTreeTest {
    private static final Instant NOW = Instant.parse("2030-01-01T00:05:00Z");

    private final List<JsonNode> checkpoints = new ArrayList<>();

    @Test
    void sideBranchesAreIndentedAndTreesAreApart() {
        add("a", "").put("name", "\033[31mclean\033]0;title\007\n").put("ownBytes", 5 << 20);
        add("b", "a");
        add("c", "b");
        add("d", "b");
        add("e", "a");
        add("f", "e");
        add("g", "f");
        add("x", "deleted").put("ownBytes", 3L << 30);
        var sandboxes = new ArrayList<JsonNode>();
        for (String at : List.of("d", "g", "g", "g", "g", "g")) {
            sandboxes.add(ApiClient.object().put("id", "s" + sandboxes.size()).put("checkpoint", at));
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
        add("a", "");
        add("hidden", "a");
        add("b", "hidden");
        add("c", "hidden");

        var tree = new CheckpointTree(
                checkpoints, checkpoint -> !checkpoint.path("id").asText().equals("hidden"));

        assertThat(tree.draw(List.of(), NOW)
                        .lines()
                        .skip(1)
                        .map(row -> row.substring(0, 5).strip()))
                .containsExactly("* a", "├─* b", "* c");
    }

    private ObjectNode add(String id, String parent) {
        var checkpoint = ApiClient.object()
                .put("id", id)
                .put("kind", "full")
                .put("origin", "request")
                .put("createdAt", "2030-01-01T00:00:00Z")
                .put("ownBytes", 4096);
        checkpoints.add(checkpoint);
        return parent.isEmpty() ? checkpoint : checkpoint.put("parent", parent);
    }
}
