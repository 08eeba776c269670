package dev.firepit.vm.agent;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.InputStream;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;

/**
 * Uploads many files into a guest. Requests are pipelined, so a small file costs no round trip, and an error may
 * surface only at a later call or at {@link #finish}. Missing parents are made.
 */
public final class TreeUpload implements AutoCloseable {
    // Bounds what one upload makes the server remember.
    private static final long MAX_REMEMBERED_BYTES = 32L << 20;
    private static final int BYTES_PER_NAME = 100;
    private static final long COPY_PIECE_BYTES = 16L << 20;

    /** The user that a file is written as, and the mode and modification time that it gets. */
    public record Attributes(String user, int mode, Instant modifiedAt) {}

    private final AgentCall call;
    private final TreeMap<String, Attributes> folders = new TreeMap<>();
    private long rememberedBytes;

    TreeUpload(AgentCall call) {
        this.call = call;
    }

    public void folder(String path, Attributes attributes) {
        folders.put(remember(path), attributes);
        ensureFolder(path, attributes.user);
    }

    /** Makes the folder if it is missing. An existing one keeps its owner, mode and time. */
    public void ensureFolder(String path, String user) {
        call.send(RequestFrame.onPath(AgentOperation.MKDIR, user, path));
    }

    public void symbolicLink(String path, String user, String target) {
        call.send(
                RequestFrame.onPath(AgentOperation.LINK, user, path).flag(true).path("archive", target));
    }

    public void hardLink(String path, String user, String target) {
        call.send(
                RequestFrame.onPath(AgentOperation.LINK, user, path).flag(false).path("archive", target));
    }

    public void file(String path, Attributes attributes, InputStream content) {
        var upload = new FileUpload(content);
        call.send(upload.first(
                attributes.user, path, false, OptionalInt.of(attributes.mode), Optional.of(attributes.modifiedAt)));
        upload.sendRest(call);
    }

    /**
     * Copies a regular file that is already in the guest, with its time and extended attributes. Only the agent of a
     * newly booted VM is sure to have this call.
     */
    public void copy(String path, String user, int mode, String source, long size) {
        long offset = 0;
        do {
            long end = Math.min(size, offset + COPY_PIECE_BYTES);
            call.send(RequestFrame.onPath(AgentOperation.COPY, user, path)
                    .path("source", source)
                    .number(mode)
                    .size(offset)
                    .size(end));
            offset = end;
        } while (offset < size);
    }

    String remember(String name) {
        rememberedBytes += BYTES_PER_NAME + name.length();
        if (rememberedBytes > MAX_REMEMBERED_BYTES) {
            throw new FirepitException(ErrorCode.TOO_LARGE, "the archive has too many folders and links; split it");
        }
        return name;
    }

    public void finish() {
        // Folders get their attributes last, and the innermost first, because filling a folder changes its time and may
        // need permissions that its final mode lacks.
        folders.descendingMap()
                .forEach((path, attributes) ->
                        call.send(RequestFrame.onPath(AgentOperation.SET_ATTRIBUTES, attributes.user, path)
                                .number(attributes.mode)
                                .instant(attributes.modifiedAt)));
        call.finish();
    }

    @Override
    public void close() {
        call.close();
    }
}
