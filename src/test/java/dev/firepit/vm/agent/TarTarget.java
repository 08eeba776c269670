package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Fuzzes the reader of users' archives, both plain and gzipped. */
public final class TarTarget implements FuzzTarget.Framed {
    record Member(String name, String link, long checksum) {
        static Member of(String name, String link, byte[] content, int length) {
            var checksum = new CRC32();
            checksum.update(content, 0, length);
            return new Member(name, link, checksum.getValue());
        }
    }

    @Override
    public Sample sample(SeededRandom random) throws IOException {
        var tar = new RawTarWriter();
        List<Member> members = random.listOf(1, 2, () -> anyMember(tar, random));
        if (random.below(4) > 0) {
            return new Sample(tar.end(), members);
        }
        var packed = new ByteArrayOutputStream();
        try (var gzip = new GZIPOutputStream(packed)) {
            gzip.write(tar.end());
        }
        return new Sample(packed.toByteArray(), members);
    }

    private static Member anyMember(RawTarWriter tar, SeededRandom random) {
        String name = random.word();
        byte[] content = random.bytes(40);
        switch (random.below(6)) {
            case 0 -> tar.file(name, content);
            case 1 -> tar.global("comment=" + random.text()).file(name, content);
            case 2 -> {
                name = random.text();
                tar.add(TarConstants.LF_GNUTYPE_LONGNAME, "././@LongLink", (name + '\0').getBytes(UTF_8))
                        .file("cut", content);
            }
            case 3 -> {
                name = random.text();
                tar.extended("path=" + name, "mtime=" + random.bits(33) + ".5", "uid=" + random.bits(32))
                        .file("cut", content);
            }
            case 4 -> {
                content = new byte[] {0, 0, 'a', 0, 'b'};
                tar.extended("GNU.sparse.size=5", "GNU.sparse.map=2,1,4,1").file(name, new byte[] {'a', 'b'});
            }
            default -> {
                content = new byte[] {0, 0, 'a'};
                byte[] stored = ("1\n2\n1\n" + "\0".repeat(506) + "a").getBytes(UTF_8);
                tar.extended("GNU.sparse.major=1", "GNU.sparse.realsize=3").file(name, stored);
            }
        }
        return Member.of(name, "", content, content.length);
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        return members(in);
    }

    /** Reads only the start of each file, since a sparse one may rightly be of any size. */
    static List<Member> members(InputStream in) throws IOException {
        var members = new ArrayList<Member>();
        var reader = new TarReader(in);
        byte[] start = new byte[RequestFrame.CHUNK_BYTES];
        for (TarArchiveEntry entry = reader.next(); entry != null; entry = reader.next()) {
            int length = reader.content().readNBytes(start, 0, start.length);
            members.add(Member.of(entry.getName(), entry.getLinkName(), start, length));
        }
        return members;
    }

    @Override
    public List<String> dictionary() {
        return List.of(
                "14 size=99999\n",
                "16 atime=1e9999\n",
                "30 mtime=99999999999999999999\n",
                "23 GNU.sparse.offset=1\n",
                "25 GNU.sparse.numbytes=1\n",
                "26 SCHILY.filetype=sparse\n",
                "ustar  ",
                "77777777777",
                "2000000000",
                "-1",
                "0,1,",
                "\0");
    }
}
