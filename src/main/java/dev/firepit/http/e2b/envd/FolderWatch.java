package dev.firepit.http.e2b.envd;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.vm.agent.FileEvent;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.FileWatch;
import dev.firepit.vm.agent.GuestFiles;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;

/** A watch on a folder, as E2B's events. */
final class FolderWatch implements AutoCloseable {
    private final GuestFiles files;
    private final String user;
    private final String folder;
    private final boolean withEntries;
    private final FileWatch changes;
    private final Deque<ObjectNode> waiting = new ArrayDeque<>();

    FolderWatch(ConnectCall rpc) {
        files = rpc.access().guest().files();
        user = rpc.fileUser();
        folder = FilesystemService.path(rpc, "path");
        withEntries = rpc.request().flag("includeEntry").orElse(false);
        changes = files.watch(user, folder, rpc.request().flag("recursive").orElse(false));
    }

    ObjectNode next() {
        while (waiting.isEmpty()) {
            FileEvent change = changes.next();
            FileEvent.Type type = change.type();
            if (type == FileEvent.Type.OVERFLOW) {
                throw new FirepitException(
                        ErrorCode.NO_CAPACITY, "changes came faster than they were read, and some are lost");
            }
            boolean present = type != FileEvent.Type.REMOVE && type != FileEvent.Type.RENAME;
            Optional<FileInfo> file =
                    type == FileEvent.Type.CREATE || (present && withEntries) ? stat(change.name()) : Optional.empty();
            waiting.add(event(type, change.name(), file));
            // An upload appears whole, where E2B's would be made empty, given its owner, and then written.
            if (type == FileEvent.Type.CREATE && change.uploaded()) {
                waiting.add(event(FileEvent.Type.CHMOD, change.name(), file));
            }
            if (type == FileEvent.Type.CREATE
                    && file.filter(it -> it.type() == FileInfo.Type.FILE && it.size() > 0)
                            .isPresent()) {
                waiting.add(event(FileEvent.Type.WRITE, change.name(), file));
            }
        }
        return waiting.remove();
    }

    /** Waits until the thread that calls {@link #next} has dealt with every change that was made before now. */
    void awaitEarlierChanges() {
        changes.awaitEarlierChanges();
    }

    private Optional<FileInfo> stat(String name) {
        try {
            return Optional.of(files.stat(user, folder + "/" + name));
        } catch (FirepitException goneAgain) {
            return Optional.empty();
        }
    }

    private ObjectNode event(FileEvent.Type type, String name, Optional<FileInfo> file) {
        ObjectNode event = E2bJson.object().put("name", name).put("type", "EVENT_TYPE_" + type.name());
        file.filter(_ -> withEntries).ifPresent(found -> event.set("entry", FileEntries.describe(files, user, found)));
        return event;
    }

    @Override
    public void close() {
        changes.close();
    }
}
