package dev.firepit.build.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.util.function.Consumer;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/** A here-document that is the source of a COPY or ADD. It yields one file. */
record InlineFile(String text) implements CopySource {
    @Override
    public String identity(String source, PathFilter filter) {
        return source + "\n" + text;
    }

    @Override
    public void read(String source, PathFilter filter, Consumer<Item> reader) {
        reader.accept(new Item(
                source, "", new TarArchiveEntry("item"), new ByteArrayInputStream(text.getBytes(UTF_8)), null));
    }

    @Override
    public boolean hasOwners() {
        return false;
    }
}
