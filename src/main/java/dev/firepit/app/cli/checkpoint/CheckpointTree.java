package dev.firepit.app.cli.checkpoint;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Draws checkpoints under their parents. At a branch the child with the most descendants stays in its parent's column,
 * so even a history that branches at every step is indented at most log2(n) times.
 */
final class CheckpointTree {
    private static final int MAX_SANDBOXES_NAMED = 3;

    private static final class Node {
        private final CheckpointDocument checkpoint;
        private final List<Node> children = new ArrayList<>();
        private int size = 1;

        Node(CheckpointDocument checkpoint) {
            this.checkpoint = checkpoint;
        }
    }

    /** A node to draw, with what goes before it and what goes before the rows under it. */
    private record Step(Node node, String prefix, String margin) {}

    private final List<Node> roots = new ArrayList<>();

    /** Takes checkpoints oldest first. Each that is shown goes under its nearest ancestor that is. */
    CheckpointTree(List<CheckpointDocument> checkpoints, Predicate<CheckpointDocument> shown) {
        var parents = new HashMap<String, @Nullable String>();
        checkpoints.forEach(checkpoint -> parents.put(checkpoint.id(), checkpoint.parent()));
        List<Node> nodes = checkpoints.stream().filter(shown).map(Node::new).toList();
        var byId = new HashMap<String, Node>();
        nodes.forEach(node -> byId.put(node.checkpoint.id(), node));
        for (Node node : nodes) {
            String ancestor = parents.get(node.checkpoint.id());
            while (ancestor != null && !byId.containsKey(ancestor)) {
                ancestor = parents.get(ancestor);
            }
            Node parent = byId.get(ancestor);
            (parent == null ? roots : parent.children).add(node);
        }
        countDescendants();
    }

    String draw(List<SandboxDocument> sandboxes, Instant now) {
        Map<String, List<String>> sandboxesByCheckpoint = sandboxes.stream()
                .collect(Collectors.groupingBy(
                        sandbox -> requireNonNullElse(sandbox.checkpoint(), ""),
                        Collectors.mapping(SandboxDocument::id, Collectors.toList())));
        var table = new TextTable("ID", "NAME", "KIND", "ORIGIN", "AGE", "OWN", "SANDBOXES");
        for (int i = 0; i < roots.size(); i++) {
            if (i > 0) {
                table.add(List.of());
            }
            var steps = new ArrayDeque<>(List.of(new Step(roots.get(i), "", "")));
            while (!steps.isEmpty()) {
                Step step = steps.pop();
                table.add(row(step, sandboxesByCheckpoint.getOrDefault(step.node.checkpoint.id(), List.of()), now));
                childSteps(step).reversed().forEach(steps::push);
            }
        }
        return table.text();
    }

    private void countDescendants() {
        var parentsFirst = new ArrayList<>(roots);
        for (int i = 0; i < parentsFirst.size(); i++) {
            parentsFirst.addAll(parentsFirst.get(i).children);
        }
        for (Node node : parentsFirst.reversed()) {
            node.children.forEach(child -> node.size += child.size);
        }
    }

    /** The side branches, oldest first, and then the trunk: the largest child, or the newest of those. */
    private static List<Step> childSteps(Step step) {
        var branches = new ArrayList<>(step.node.children);
        if (branches.isEmpty()) {
            return List.of();
        }
        Node trunk = branches.stream()
                .reduce((older, newer) -> older.size > newer.size ? older : newer)
                .orElseThrow();
        branches.remove(trunk);
        var steps = new ArrayList<Step>();
        branches.forEach(branch -> steps.add(new Step(branch, step.margin + "├─", step.margin + "│ ")));
        steps.add(new Step(trunk, step.margin, step.margin));
        return steps;
    }

    private static List<String> row(Step step, List<String> sandboxes, Instant now) {
        CheckpointDocument checkpoint = step.node.checkpoint;
        int more = sandboxes.size() - MAX_SANDBOXES_NAMED;
        return List.of(
                step.prefix + "* " + checkpoint.id(),
                requireNonNullElse(checkpoint.name(), "-"),
                checkpoint.kind(),
                origin(checkpoint),
                TextTable.span(checkpoint.createdAt(), now),
                checkpoint.ownBytes() == null ? "-" : TextTable.bytes(checkpoint.ownBytes()),
                sandboxes.stream().limit(MAX_SANDBOXES_NAMED).collect(Collectors.joining(","))
                        + (more > 0 ? " and " + more + " more" : ""));
    }

    /** Says "kept" only of an automatic checkpoint, since a requested one is always kept. */
    private static String origin(CheckpointDocument checkpoint) {
        String origin = checkpoint.origin();
        return !origin.equals("request") && checkpoint.kept() ? origin + ",kept" : origin;
    }
}
