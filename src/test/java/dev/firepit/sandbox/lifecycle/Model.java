package dev.firepit.sandbox.lifecycle;

import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.StateRecorder;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The expected contents of the sandboxes and checkpoints of one lineage. */
final class Model {
    /**
     * The memory and disk of a sandbox.
     *
     * @param pid the {@link StateRecorder}; 0 if the memory is gone
     * @param memoryBlob the seed of a file in tmpfs; 0 for no file
     */
    record Content(int pid, String memoryWords, String diskWords, int memoryBlob, int diskBlob) {
        static final Content EMPTY = new Content(0, "", "", 0, 0);

        Content diskOnly() {
            return new Content(0, "", diskWords, 0, diskBlob);
        }
    }

    static final class ExpectedSandbox {
        final LabSandbox sandbox;
        String state = "running";
        Content content;

        @Nullable
        ExpectedCheckpoint at;

        /** The checkpoints that its rollbacks saved, which go with it. */
        final List<ExpectedCheckpoint> automatic = new ArrayList<>();

        ExpectedSandbox(LabSandbox sandbox, Content content, @Nullable ExpectedCheckpoint at) {
            this.sandbox = sandbox;
            this.content = content;
            this.at = at;
        }

        StateRecorder recorder() {
            return new StateRecorder(sandbox, content.pid);
        }
    }

    static final class ExpectedCheckpoint {
        final String id;
        final Content content;

        @Nullable
        ExpectedCheckpoint parent;

        private ExpectedCheckpoint(String id, Content content, @Nullable ExpectedCheckpoint parent) {
            this.id = id;
            this.content = content;
            this.parent = parent;
        }
    }

    final List<ExpectedSandbox> sandboxes = new ArrayList<>();
    final List<ExpectedCheckpoint> checkpoints = new ArrayList<>();

    List<ExpectedSandbox> sandboxesIn(String... states) {
        return sandboxes.stream()
                .filter(expected -> List.of(states).contains(expected.state))
                .toList();
    }

    void save(ExpectedSandbox expected, String id, Content content) {
        expected.at = new ExpectedCheckpoint(id, content, expected.at);
        checkpoints.add(expected.at);
    }

    void delete(ExpectedSandbox expected) {
        sandboxes.remove(expected);
        expected.automatic.forEach(this::delete);
    }

    void delete(ExpectedCheckpoint deleted) {
        checkpoints.remove(deleted);
        checkpoints.stream().filter(each -> deleted.equals(each.parent)).forEach(each -> each.parent = deleted.parent);
        sandboxes.stream()
                .filter(expected -> deleted.equals(expected.at))
                .forEach(expected -> expected.at = deleted.parent);
    }

    /** Each sandbox as its id, state and checkpoint. */
    List<String> describeSandboxes() {
        return sandboxes.stream()
                .map(expected -> expected.sandbox.id() + " " + expected.state + " " + idOf(expected.at))
                .toList();
    }

    /** Each checkpoint as its id and parent. */
    List<String> describeCheckpoints() {
        return checkpoints.stream()
                .map(each -> each.id + " " + idOf(each.parent))
                .toList();
    }

    private static String idOf(@Nullable ExpectedCheckpoint checkpoint) {
        return checkpoint == null ? "" : checkpoint.id;
    }
}
