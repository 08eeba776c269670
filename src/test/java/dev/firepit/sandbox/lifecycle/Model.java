package dev.firepit.sandbox.lifecycle;

import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.StateRecorder;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a family of sandboxes and checkpoints must hold. */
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

    static final class Box {
        final LabSandbox sandbox;
        String state = "running";
        Content content;

        @Nullable
        Saved at;

        /** The checkpoints that its rollbacks saved, which go with it. */
        final List<Saved> automatic = new ArrayList<>();

        Box(LabSandbox sandbox, Content content, @Nullable Saved at) {
            this.sandbox = sandbox;
            this.content = content;
            this.at = at;
        }

        StateRecorder witness() {
            return new StateRecorder(sandbox, content.pid);
        }
    }

    static final class Saved {
        final String id;
        final Content content;

        @Nullable
        Saved parent;

        private Saved(String id, Content content, @Nullable Saved parent) {
            this.id = id;
            this.content = content;
            this.parent = parent;
        }
    }

    final List<Box> boxes = new ArrayList<>();
    final List<Saved> checkpoints = new ArrayList<>();

    List<Box> boxesIn(String... states) {
        return boxes.stream().filter(box -> List.of(states).contains(box.state)).toList();
    }

    void save(Box box, String id, Content content) {
        box.at = new Saved(id, content, box.at);
        checkpoints.add(box.at);
    }

    void delete(Box box) {
        boxes.remove(box);
        box.automatic.forEach(this::delete);
    }

    void delete(Saved deleted) {
        checkpoints.remove(deleted);
        checkpoints.stream().filter(each -> deleted.equals(each.parent)).forEach(each -> each.parent = deleted.parent);
        boxes.stream().filter(box -> deleted.equals(box.at)).forEach(box -> box.at = deleted.parent);
    }

    /** Each sandbox as its id, state and checkpoint. */
    List<String> describeSandboxes() {
        return boxes.stream()
                .map(box -> box.sandbox.id() + " " + box.state + " " + idOf(box.at))
                .toList();
    }

    /** Each checkpoint as its id and parent. */
    List<String> describeCheckpoints() {
        return checkpoints.stream()
                .map(each -> each.id + " " + idOf(each.parent))
                .toList();
    }

    private static String idOf(@Nullable Saved checkpoint) {
        return checkpoint == null ? "" : checkpoint.id;
    }
}
