package dev.firepit.volume.nfs;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.ServedFiles;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Talks to a new server of one sandbox, as a guest that may send anything, with no socket between them. */
final class NfsGuest implements AutoCloseable {
    /** In a reply, the status follows the RPC header, and the first result follows the tag, the count and its own header. */
    private static final int STATUS_AT = 24;

    private static final int FIRST_RESULT_AT = STATUS_AT + 20;

    final NfsClient client;
    private final NfsProtocol protocol;
    private final byte[] session = new byte[16];
    private int sequence;

    NfsGuest(ExportSource... exports) throws IOException {
        this("sandbox", exports);
    }

    NfsGuest(String sandbox, ExportSource... exports) throws IOException {
        client = new NfsClient(new NfsService(), sandbox, true);
        for (ExportSource export : exports) {
            client.add(export);
        }
        protocol = new NfsProtocol(client);
        long clientId =
                alone(new NfsRequest().add(NfsOperation.EXCHANGE_ID, _ -> {})).getLong(FIRST_RESULT_AT);
        alone(new NfsRequest()
                        .add(
                                NfsOperation.CREATE_SESSION,
                                out -> out.int64(clientId)
                                        .int32(1)
                                        .int64(0)
                                        .int32(4096)
                                        .int32(4096)))
                .get(FIRST_RESULT_AT, session);
    }

    private ByteBuffer alone(NfsRequest request) throws IOException {
        return send(message(1, request.bytes()));
    }

    /** Sends the operations, and returns the name of the status of the last that ran. */
    String call(NfsRequest request) throws IOException {
        return statusOf(send(inSession(request.count(), request.bytes())));
    }

    static String statusOf(ByteBuffer reply) {
        return Stream.of(NfsStatus.values())
                .filter(status -> status.code() == reply.getInt(STATUS_AT))
                .map(NfsStatus::name)
                .findFirst()
                .orElse("OK");
    }

    /** Makes the session's next message. */
    byte[] inSession(int count, byte[] operations) {
        var first = new NfsRequest().add(NfsOperation.SEQUENCE, out -> {
            out.raw(session);
            out.int32(++sequence).int32(0).int32(0).flag(true);
        });
        return message(count + 1, ByteBufUtil.getBytes(Unpooled.wrappedBuffer(first.bytes(), operations)));
    }

    private byte[] message(int count, byte[] operations) {
        var out = new XdrWriter(Unpooled.buffer());
        out.int32(sequence).int32(0).int32(2).int32(100_003).int32(4).int32(1);
        out.int32(1).opaque(new byte[20]).int64(0);
        out.text("").int32(1).int32(count).raw(operations);
        return out.copyFrom(0);
    }

    /** Fails if the server had an error of its own, which it would log. */
    ByteBuffer send(byte[] message) throws IOException {
        ByteBuf reply = Unpooled.directBuffer();
        try {
            assertThat(protocol.answer(new XdrReader(Unpooled.wrappedBuffer(message)), new XdrWriter(reply), false))
                    .isTrue();
            assertThat(reply.getInt(STATUS_AT - Integer.BYTES)).isNotEqualTo(NfsProtocol.SYSTEM_ERROR);
            return ByteBuffer.wrap(ByteBufUtil.getBytes(reply, 0, Math.min(reply.readableBytes(), 4096)));
        } finally {
            reply.release();
        }
    }

    /** The id of the guest's state for a file that it has open, as it is on the wire. */
    byte[] stateOf(NfsHandle file) {
        return stateOf(file, _ -> true);
    }

    byte[] lockStateOf(NfsHandle file) {
        return stateOf(file, state -> state.parent != null);
    }

    private byte[] stateOf(NfsHandle file, Predicate<OpenFiles.State> test) {
        var out = new XdrWriter(Unpooled.buffer());
        new StateId(0, client.openFiles().find(file, test).orElseThrow().number).write(out);
        return out.copyFrom(0);
    }

    /** The handle that this file has, or would have if it were in the export. */
    static NfsHandle forge(FolderExport export, Path file) throws IOException {
        try (var parent = ConfinedFile.openRoot(requireNonNull(file.getParent()));
                var pinned = parent.lookUp(FileName.of(file.getFileName().toString()))) {
            FileStatus status = pinned.status();
            return new NfsHandle(export.key(), status.inode(), ServedFiles.generation(pinned), status.isFolder());
        }
    }

    @Override
    public void close() {
        client.close();
    }
}
