package dev.firepit.app.cli.template;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.app.cli.copy.CopyItem;
import dev.firepit.app.cli.copy.LocalSide;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StandardStreams;
import dev.firepit.build.dockerfile.IgnoreRules;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** The folder that a Dockerfile copies from, less what its ignore file leaves out. */
final class BuildContext {
    private final Path folder;
    private final IgnoreRules ignored;

    /** An ignore file that is named after the Dockerfile wins over the folder's. */
    BuildContext(Path folder, Path dockerfile) throws IOException {
        this.folder = folder.toRealPath();
        if (!Files.isDirectory(this.folder)) {
            throw FirepitException.invalid("DIR", "%s isn't a folder; name a Dockerfile with -f".formatted(folder));
        }
        Optional<Path> rules = Stream.of(Path.of(dockerfile + ".dockerignore"), folder.resolve(".dockerignore"))
                .filter(Files::isRegularFile)
                .findFirst();
        ignored = new IgnoreRules(rules.isPresent() ? readText(rules.get()) : "");
    }

    /** UTF-8, or UTF-16 with its byte-order mark, as Windows' shell writes it. */
    static String readText(Path file) throws IOException {
        byte[] bytes = file.toString().equals("-") ? StandardStreams.input().readAllBytes() : Files.readAllBytes(file);
        boolean wide = bytes.length >= 2 && (bytes[0] & 0xfe) == 0xfe && (bytes[1] & 0xfe) == 0xfe;
        return new String(bytes, wide ? StandardCharsets.UTF_16 : UTF_8);
    }

    void sendTo(CopyItem.Sink sink) throws IOException {
        LocalSide.send(
                folder, "", name -> !ignored.ignores(name) || ignored.mayReincludeFrom(name), (item, content) -> {
                    if (!ignored.ignores(item.name())) {
                        sink.accept(item, content);
                    }
                });
    }
}
