package dev.firepit.vm.agent;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.InputStream;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;

/**
 * Puts many files into a guest, as requests that are sent ahead of their replies, so a small file costs no round trip.
 * Missing parents are made. A refusal may surface only at a later call, or at {@link #finish}.
 */
public final class TreeUpload implements AutoCloseable {
    // Bounds what one upload makes the server remember.
    private static final long MAX_REMEMBERED_BYTES = 32L << 20;
    private static final int BYTES_PER_NAME = 100;

    /** Whom a file is written as, and what it gets. */
    public record Stamp(String user, int mode, Instant modifiedAt) {}

    private final AgentCall call;
    private final TreeMap<String, Stamp> folders = new TreeMap<>();
    private long rememberedBytes;

    TreeUpload(AgentCall call) {
        this.call = call;
    }

    public void folder(String path, Stamp stamp) {
        folders.put(remember(path), stamp);
        ensureFolder(path, stamp.user);
    }

    /** One that is there keeps its owner, mode and time. */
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

    public void file(String path, Stamp stamp, InputStream content) {
        var upload = new FileUpload(content);
        call.send(upload.first(stamp.user, path, false, OptionalInt.of(stamp.mode), Optional.of(stamp.modifiedAt)));
        upload.sendRest(call);
    }

    String remember(String name) {
        rememberedBytes += BYTES_PER_NAME + name.length();
        if (rememberedBytes > MAX_REMEMBERED_BYTES) {
            throw new FirepitException(ErrorCode.TOO_LARGE, "the archive has too many folders and links; split it");
        }
        return name;
    }

    public void finish() {
        // Last and innermost first, since filling a folder changes its time and may need more than its mode allows.
        folders.descendingMap()
                .forEach((path, stamp) -> call.send(RequestFrame.onPath(AgentOperation.SET_ATTRIBUTES, stamp.user, path)
                        .number(stamp.mode)
                        .instant(stamp.modifiedAt)));
        call.finish();
    }

    @Override
    public void close() {
        call.close();
    }
}
