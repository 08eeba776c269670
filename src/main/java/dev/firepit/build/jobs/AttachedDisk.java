package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.GuestFiles;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;

/** A folder in a stage's VM that holds another disk's files, and that stands for the root of their paths. */
record AttachedDisk(GuestFiles files, String root) {
    private static final int MAX_LINKS = 40;

    /** Finds a file, following symbolic links as if the folder were the root, so that none leads out of it. */
    Optional<FileInfo> find(String path) {
        var left = new ArrayDeque<>(Glob.partsOf(path));
        String reached = "/";
        for (int links = 0; !left.isEmpty(); ) {
            String next = Glob.resolve(reached, left.removeFirst());
            Optional<FileInfo> file = files.find(CommandDefaults.ROOT, root + next);
            Optional<String> target = file.flatMap(FileInfo::target);
            if (file.isEmpty() || (target.isPresent() && ++links > MAX_LINKS)) {
                return Optional.empty();
            }
            if (target.isEmpty()) {
                reached = next;
            } else {
                List.of(target.get().split("/", -1)).reversed().forEach(left::addFirst);
                reached = target.get().startsWith("/") ? "/" : reached;
            }
        }
        return files.find(CommandDefaults.ROOT, reached.equals("/") ? root : root + reached);
    }

    FileInfo require(String path) {
        return find(path)
                .orElseThrow(() -> new FirepitException(BUILD_FAILED, "'%s' doesn't exist there".formatted(path)));
    }
}
