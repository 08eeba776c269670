package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.TarReader;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The source of a {@code COPY --from}: the files of another stage, image or template, read by a VM on its disk. */
final class StageFiles implements CopySource {
    private static final int MAX_LINKS = 16;
    private static final int MAX_MATCHES = 10_000;

    private final Stage stage;

    StageFiles(Stage stage) {
        this.stage = stage;
    }

    @Override
    public boolean hasOwners() {
        return true;
    }

    @Override
    public String identity(String source) {
        return stage.diskId() + source;
    }

    @Override
    public void read(String source, Consumer<Item> reader) {
        for (String path : matches(source)) {
            FileInfo file = followLinks(path)
                    .orElseThrow(() -> new FirepitException(BUILD_FAILED, "'%s' doesn't exist there".formatted(path)));
            String match = path.substring(path.lastIndexOf('/') + 1);
            send(file, match, "", reader);
        }
    }

    private List<String> matches(String source) {
        List<String> paths = List.of("");
        for (String part : Glob.partsOf(source)) {
            paths = paths.stream()
                    .flatMap(folder -> !Glob.hasWildcard(part)
                            ? Stream.of(folder + "/" + part)
                            : children(folder).stream()
                                    .filter(child -> Glob.matches(part, child.name()))
                                    .map(child -> folder + "/" + child.name()))
                    .limit(MAX_MATCHES + 1)
                    .toList();
            if (paths.size() > MAX_MATCHES) {
                throw new FirepitException(
                        BUILD_FAILED, "'%s' matches over %d files; copy their folder".formatted(source, MAX_MATCHES));
            }
        }
        return Glob.hasWildcard(source)
                ? paths.stream().filter(path -> followLinks(path).isPresent()).toList()
                : paths;
    }

    private List<FileInfo> children(String folder) {
        return stage.files().find(CommandDefaults.ROOT, folder + "/.").isEmpty()
                ? List.of()
                : stage.files().list(CommandDefaults.ROOT, folder + "/").stream()
                        .filter(child -> !AgentMounts.covers(child.path()))
                        .toList();
    }

    private Optional<FileInfo> followLinks(String path) {
        Optional<FileInfo> file = stage.files().find(CommandDefaults.ROOT, path.isEmpty() ? "/" : path);
        for (int i = 0; i < MAX_LINKS && file.isPresent() && file.get().target().isPresent(); i++) {
            String target = file.get().target().get();
            String folder = file.get().path().substring(0, file.get().path().lastIndexOf('/') + 1);
            file = stage.files().find(CommandDefaults.ROOT, target.startsWith("/") ? target : folder + target);
        }
        return file;
    }

    private void send(FileInfo file, String match, String below, Consumer<Item> reader) {
        try (InputStream content = file.type() == FileInfo.Type.FILE
                ? stage.files().read(CommandDefaults.ROOT, file.path())
                : InputStream.nullInputStream()) {
            if (file.type() != FileInfo.Type.OTHER) {
                reader.accept(new Item(match, below, file.tarEntry("item"), content, null));
            }
            if (file.path().equals("/")) {
                children("").forEach(child -> send(child, match, child.name(), reader));
            } else if (file.type() == FileInfo.Type.DIRECTORY) {
                sendInside(file.path(), match, below.isEmpty() ? "" : below + "/", reader);
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("read " + file.path(), e);
        }
    }

    private void sendInside(String folder, String match, String prefix, Consumer<Item> reader) throws IOException {
        try (InputStream tar = stage.files().readTar(CommandDefaults.ROOT, folder)) {
            new TarReader(tar).forEach((entry, content) -> {
                String name = String.join("/", Glob.partsOf(entry.getName()));
                if (AgentMounts.covers(folder) || !AgentMounts.covers(folder + "/" + name)) {
                    reader.accept(new Item(match, prefix + name, entry, content, null));
                }
            });
        }
    }
}
