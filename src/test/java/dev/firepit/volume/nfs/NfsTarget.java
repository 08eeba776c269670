package dev.firepit.volume.nfs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.TreeRemover;
import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;

/**
 * Fuzzes the file server, on a real folder. The input is sent as the operations of a request in a session, whose
 * current file is the top of the mount, and also as a whole message.
 */
public final class NfsTarget implements FuzzTarget {
    /** It stands for the id of the open file {@code file}, which no fuzzer could guess. */
    private static final String OPEN_STATE = "<the open state>";

    private static final int MAX_OPERATIONS = Compound.MAX_OPERATIONS - 2;

    @Override
    public Sample sample(SeededRandom random) {
        var request = new NfsRequest();
        switch (random.below(5)) {
            case 0 ->
                request.makeFolder(random.word() + "1")
                        .open(random.word())
                        .write(random.word())
                        .read();
            case 1 ->
                request.lookUp("file")
                        .setMode(random.below(010000))
                        .getAttributes()
                        .reopen();
            case 2 -> request.save().makeFolder("a").rename("file", "b").list().remove("b");
            case 3 ->
                request.lookUp("file").save().putHandle(NfsHandle.topOf(1)).link(random.word() + "1");
            default ->
                request.lookUp("file")
                        .add(NfsOperation.LOCK, out -> {
                            out.int32(1 + random.below(4))
                                    .flag(false)
                                    .int64(random.bits(40))
                                    .int64(-1);
                            out.flag(true).int32(0).raw(OPEN_STATE.getBytes(ISO_8859_1));
                            out.int32(0).int64(0).text("process");
                        })
                        .add(
                                NfsOperation.LOCKT,
                                out -> out.int32(2).int64(0).int64(1).int64(0).text("process"))
                        .add(NfsOperation.CLOSE, out -> out.int32(0).raw(OPEN_STATE.getBytes(ISO_8859_1)));
        }
        return new Sample(
                ByteBuffer.allocate(1 + request.bytes().length)
                        .put((byte) request.count())
                        .put(request.bytes())
                        .array(),
                List.of("OK"));
    }

    /** The first byte is the number of operations. */
    @Override
    public List<?> read(InputStream in) throws IOException {
        int count = Math.clamp(in.read(), 0, MAX_OPERATIONS);
        byte[] input = in.readAllBytes();
        // In memory, the server's many syncs cost nothing.
        Path temp = Files.createTempDirectory(Path.of("/dev/shm"), "firepit-fuzz");
        try {
            Path secret = Files.writeString(temp.resolve("secret"), "secret");
            var export = new FolderExport(Files.createDirectory(temp.resolve("inside")), temp, 1, false);
            Files.createSymbolicLink(export.folder().resolve("link"), secret);
            FileTime untouched = (FileTime) Files.getAttribute(secret, "unix:ctime");
            String status = send(export, count, input);
            assertThat(Files.getAttribute(secret, "unix:ctime")).isEqualTo(untouched);
            assertThat(temp.toFile().list()).isSubsetOf("secret", "inside", "locks", "replies-sandbox");
            return List.of(status);
        } finally {
            TreeRemover.removeWithSubvolumes(temp);
        }
    }

    private static String send(FolderExport export, int count, byte[] input) throws IOException {
        try (var guest = new NfsGuest(export)) {
            assertThat(guest.call(NfsRequest.on(export.top()).open("file"))).isEqualTo("OK");
            byte[] state = guest.stateOf(NfsGuest.forge(export, export.folder().resolve("file")));
            String operations = new String(NfsRequest.on(export.top()).bytes(), ISO_8859_1)
                    + new String(input, ISO_8859_1).replace(OPEN_STATE, new String(state, ISO_8859_1));
            try {
                var _ = guest.send(input);
            } catch (NfsException notAMessage) {
                // The server would end the connection.
            }
            return NfsGuest.statusOf(guest.send(guest.inSession(count + 1, operations.getBytes(ISO_8859_1))));
        }
    }

    @Override
    public List<String> dictionary() {
        return List.of(
                OPEN_STATE, "\0\0\0\4file", "\0\0\0\4link", "\0\0\0\2..\0\0", "\0\0\0\0", "\0\0\0\1", "\0\0\0\2");
    }
}
