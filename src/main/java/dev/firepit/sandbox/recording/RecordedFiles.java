package dev.firepit.sandbox.recording;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.recording.HistoryLog.Draft;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.GuestFiles;
import java.io.InputStream;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The calls of {@link GuestFiles} that change files for a client. Each does the same as there, and leaves a line in
 * the sandbox's history from when it begins, even if it fails.
 */
public record RecordedFiles(HistoryLog log, SandboxId sandbox, Via via, GuestFiles files) {
    public FileInfo write(String user, String path, InputStream content, OptionalInt mode) {
        return write(user, path, content, mode, Map.of());
    }

    public FileInfo write(
            String user, String path, InputStream content, OptionalInt mode, Map<String, String> attributes) {
        var line = new Pending("write", user, path);
        return line.around(() -> {
            FileInfo file = files.write(user, path, content, mode, attributes);
            line.size = file.size();
            return file;
        });
    }

    public FileInfo mkdir(String user, String path) {
        return new Pending("mkdir", user, path).around(() -> files.mkdir(user, path));
    }

    public FileInfo move(String user, String from, String to) {
        var line = new Pending("move", user, from);
        line.to = TextBudget.field(to);
        return line.around(() -> files.move(user, from, to));
    }

    public void remove(String user, String path, boolean recursive) {
        var _ = new Pending("remove", user, path).around(() -> {
            files.remove(user, path, recursive);
            return true;
        });
    }

    public void writeTar(String user, String path, InputStream tar) {
        var line = new Pending("unpack", user, path);
        TextBudget names = log.newBudget();
        line.names = names;
        var _ = line.around(() -> {
            files.writeTar(user, path, tar, name -> {
                line.count++;
                names.add(name);
            });
            return true;
        });
    }

    /** The line of a change that is under way. */
    private final class Pending {
        private final Draft draft = Draft.begin(sandbox);
        private final String action;
        private final String user;
        private final String path;

        @Nullable
        String to;

        @Nullable
        Long size;

        @Nullable
        TextBudget names;

        long count;

        Pending(String action, String user, String path) {
            this.action = action;
            this.user = user;
            this.path = path;
        }

        <T> T around(Supplier<T> change) {
            var body = new RecordedFileChange(
                    via.wireName(), action, TextBudget.field(GuestFiles.nameOf(user)), TextBudget.field(path), to);
            log.follow(sandbox, draft.id());
            try {
                log.append(draft, RecordedFileChange.FILE, body, draft.id(), null);
                T result = change.get();
                end(null);
                return result;
            } catch (RuntimeException e) {
                end((e instanceof FirepitException known ? known.code() : ErrorCode.INTERNAL).wireName());
                throw e;
            } finally {
                log.unfollow(sandbox, draft.id());
            }
        }

        private void end(@Nullable String error) {
            log.end(
                    sandbox,
                    draft.id(),
                    new FileOutcome(
                            FileOutcome.ENDED,
                            size,
                            names == null ? null : count,
                            names == null ? null : names.kept(),
                            error));
        }
    }
}
