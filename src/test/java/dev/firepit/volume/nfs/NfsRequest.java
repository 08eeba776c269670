package dev.firepit.volume.nfs;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.function.Consumer;

/** Builds the operations of a request, as root in a guest. */
final class NfsRequest {
    private final ByteBuf bytes = Unpooled.buffer();
    private final XdrWriter out = new XdrWriter(bytes);
    private int count;

    static NfsRequest on(NfsHandle handle) {
        return new NfsRequest().putHandle(handle);
    }

    NfsRequest add(NfsOperation operation, Consumer<XdrWriter> arguments) {
        arguments.accept(out.int32(operation.number()));
        count++;
        return this;
    }

    NfsRequest putHandle(NfsHandle handle) {
        return add(NfsOperation.PUTFH, handle::write);
    }

    NfsRequest lookUp(String name) {
        return add(NfsOperation.LOOKUP, out -> out.text(name));
    }

    NfsRequest save() {
        return add(NfsOperation.SAVEFH, _ -> {});
    }

    NfsRequest getAttributes() {
        return add(NfsOperation.GETATTR, out -> out.bitmap(-1));
    }

    NfsRequest list() {
        return add(
                NfsOperation.READDIR,
                out -> out.int64(0).int64(0).int32(4096).int32(4096).bitmap(-1));
    }

    NfsRequest read() {
        return add(NfsOperation.READ, out -> noState(out).int64(0).int32(100));
    }

    NfsRequest write(String text) {
        return add(NfsOperation.WRITE, out -> noState(out).int64(0).int32(2).text(text));
    }

    NfsRequest setMode(int mode) {
        return add(NfsOperation.SETATTR, out -> mode(noState(out), mode));
    }

    NfsRequest makeFolder(String name) {
        return add(
                NfsOperation.CREATE,
                out -> mode(out.int32(FileAttributes.FOLDER).text(name), 0755));
    }

    /** Opens a file for reading and writing, and makes it if it is missing. */
    NfsRequest open(String name) {
        return add(
                NfsOperation.OPEN,
                out -> mode(opener(out).flag(true).int32(0), 06755).int32(0).text(name));
    }

    /** Opens the current file as a guest does after a restart of the server. */
    NfsRequest reopen() {
        return add(NfsOperation.OPEN, out -> opener(out).flag(false).int32(1).int32(0));
    }

    /** Locks a range exclusively, in the open file that has this state. */
    NfsRequest lock(byte[] open, long offset, long length, boolean reclaim) {
        return add(NfsOperation.LOCK, out -> {
            out.int32(2)
                    .flag(reclaim)
                    .int64(offset)
                    .int64(length)
                    .flag(true)
                    .int32(0)
                    .raw(open);
            out.int32(0).int64(0).text("process");
        });
    }

    NfsRequest unlock(byte[] locks, long offset, long length) {
        return add(NfsOperation.LOCKU, out -> {
            out.int32(2).int32(0).raw(locks);
            out.int64(offset).int64(length);
        });
    }

    NfsRequest link(String name) {
        return add(NfsOperation.LINK, out -> out.text(name));
    }

    NfsRequest rename(String from, String to) {
        return add(NfsOperation.RENAME, out -> out.text(from).text(to));
    }

    NfsRequest remove(String name) {
        return add(NfsOperation.REMOVE, out -> out.text(name));
    }

    private static XdrWriter opener(XdrWriter out) {
        return out.int32(0).int32(3).int32(0).int64(0).text("owner");
    }

    private static XdrWriter noState(XdrWriter out) {
        return out.int64(0).int64(0);
    }

    private static XdrWriter mode(XdrWriter out, int mode) {
        return out.bitmap(FileAttribute.bitmapOf(FileAttribute.MODE)).int32(4).int32(mode);
    }

    int count() {
        return count;
    }

    byte[] bytes() {
        return ByteBufUtil.getBytes(bytes);
    }
}
