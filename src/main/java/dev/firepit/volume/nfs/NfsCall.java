package dev.firepit.volume.nfs;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ConfinedFile;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the operations of one request share: its bytes, its user, and the files that it is about. */
final class NfsCall implements AutoCloseable {
    final NfsClient client;
    final GuestUser user;
    final XdrReader in;
    final XdrWriter out;

    private final boolean mayWait;
    private final Undo opened = new Undo();
    private final Map<NfsHandle, ConfinedFile> pinned = new HashMap<>();
    private @Nullable NfsHandle current;
    private @Nullable NfsHandle saved;
    private @Nullable RequestId request;
    private boolean repeat;
    private @Nullable ReplyJournal journal;
    private boolean postponed;

    NfsCall(NfsClient client, GuestUser user, XdrReader in, XdrWriter out, boolean mayWait) {
        this.client = client;
        this.user = user;
        this.in = in;
        this.out = out;
        this.mayWait = mayWait;
    }

    void begin(RequestId id, boolean wasBegunBefore) {
        request = id;
        repeat = wasBegunBefore;
    }

    /** Whether an earlier server died while it applied this request, so that its effect may be there already. */
    boolean isRepeat() {
        return repeat;
    }

    /** Call this once a change of a folder has passed its checks, just before it is made. */
    void journalChange() throws NfsException {
        journal = export().journal();
        journal.record(requireNonNull(request), ReplyJournal.UNFINISHED);
    }

    /** Records the reply that begins at this position, if the request has changed a folder. */
    void journalReply(int replyAt) {
        if (journal != null) {
            journal.record(requireNonNull(request), out.copyFrom(replyAt));
        }
    }

    /** Returns whether the whole request will be run again later. If so, the operation must end without any effect. */
    boolean postpone() {
        postponed = mayWait;
        return postponed;
    }

    boolean isPostponed() {
        return postponed;
    }

    NfsHandle handle() throws NfsException {
        return require(current);
    }

    NfsHandle savedHandle() throws NfsException {
        return require(saved);
    }

    private static NfsHandle require(@Nullable NfsHandle handle) throws NfsException {
        if (handle == null) {
            throw NfsStatus.NOFILEHANDLE.error();
        }
        return handle;
    }

    void setHandle(NfsHandle handle) {
        current = handle;
    }

    /** Makes a file that this request has pinned the current one. */
    void setFile(NfsHandle handle, ConfinedFile file) {
        current = handle;
        pinned.put(handle, file);
    }

    void saveHandle() throws NfsException {
        saved = handle();
    }

    NfsExport export() throws NfsException {
        return exportOf(handle());
    }

    private NfsExport exportOf(NfsHandle handle) throws NfsException {
        return client.export(handle.export())
                .orElseThrow(() -> (client.isUnavailable(handle) ? NfsStatus.IO : NfsStatus.STALE).error());
    }

    ConfinedFile file() throws IOException {
        return fileOf(handle());
    }

    /** A file that the guest has open is found even if it has been deleted. */
    ConfinedFile fileOf(NfsHandle handle) throws IOException {
        NfsExport export = exportOf(handle);
        Optional<OpenFiles.State> open = client.openFiles().find(handle, state -> state.parent == null);
        if (open.isPresent()) {
            return open.get().file;
        }
        ConfinedFile file = pinned.get(handle);
        if (file == null) {
            file = closeLater(export.finder().find(handle, false));
            pinned.put(handle, file);
        }
        return file;
    }

    /** Closes the descriptor when the request ends. */
    ConfinedFile closeLater(ConfinedFile file) {
        return opened.add(file, ConfinedFile::close);
    }

    @Override
    public void close() {
        opened.close();
    }
}
