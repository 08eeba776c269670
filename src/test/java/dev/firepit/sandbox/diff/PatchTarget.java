package dev.firepit.sandbox.diff;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import dev.firepit.sandbox.diff.PatchWriter.Version;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Fuzzes the reader of patches. Every file of a patch is applied to the same old content. */
public final class PatchTarget implements FuzzTarget {
    private static final String OLD = "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\nl";

    @Override
    public Sample sample(SeededRandom random) throws IOException {
        var patch = new StringBuilder();
        var expected = new ArrayList<Object>();
        for (String name : random.listOf(0, 3, random::text)) {
            String path = new String(name.getBytes(UTF_8), ISO_8859_1);
            String edited = OLD.replace(random.pick("a\n", "f", "l"), random.text() + random.pick("", "\n", "\0"));
            byte[] content = (random.pick("", "first\n") + edited).getBytes(UTF_8);
            new PatchWriter(patch)
                    .write(
                            path,
                            new Version(GitFormat.FILE, OLD.getBytes(UTF_8)),
                            new Version(GitFormat.PROGRAM, content));
            expected.add(List.of(path, ByteBuffer.wrap(content)));
        }
        return new Sample(patch.toString().getBytes(ISO_8859_1), expected);
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        var files = new ArrayList<Object>();
        var reader = new PatchReader(in);
        for (Optional<FilePatch> file = reader.next(); file.isPresent(); file = reader.next()) {
            files.add(List.of(file.get().path(), ByteBuffer.wrap(file.get().applyTo(OLD.getBytes(UTF_8)))));
        }
        return files;
    }

    @Override
    public List<String> dictionary() {
        return List.of("diff --git a/x b/x\n", "@@ -0,0 +1 @@\n", "\n-", "\n+", "\n\\", "\\000", "GIT binary patch\n");
    }
}
