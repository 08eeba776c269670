package dev.firepit.http.e2b.envd;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.recording.RecordedFiles;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.GuestFiles;
import java.util.Map;
import java.util.function.Consumer;

/** E2B's {@code filesystem.Filesystem}, except for the watches, which {@link WatchService} serves. */
final class FilesystemService {
    static final Map<String, Consumer<ConnectCall>> METHODS = Map.of(
            "Stat", rpc -> reply(rpc, files(rpc).stat(rpc.fileUser(), path(rpc, "path"))),
            "Move", rpc -> reply(rpc, changes(rpc).move(rpc.fileUser(), path(rpc, "source"), path(rpc, "destination"))),
            "MakeDir", FilesystemService::makeDir,
            "ListDir",
                    rpc -> rpc.reply(new FolderWalker(rpc)
                            .of(path(rpc, "path"), rpc.request().number("depth").orElse(1))),
            "Remove", FilesystemService::remove);

    private FilesystemService() {}

    static String path(ConnectCall rpc, String field) {
        return FileEntries.fromHome(rpc.request().text(field).orElse(""));
    }

    private static void makeDir(ConnectCall rpc) {
        String path = path(rpc, "path");
        try {
            // Through a link, and failing for a file.
            files(rpc).stat(rpc.fileUser(), path + "/.");
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.FILE_NOT_FOUND) {
                throw e;
            }
            reply(rpc, changes(rpc).mkdir(rpc.fileUser(), path));
            return;
        }
        throw new FirepitException(ErrorCode.FILE_EXISTS, "directory already exists: " + path);
    }

    private static void remove(ConnectCall rpc) {
        try {
            changes(rpc).remove(rpc.fileUser(), path(rpc, "path"), true);
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.FILE_NOT_FOUND) {
                throw e;
            }
        }
        rpc.reply(E2bJson.object());
    }

    private static void reply(ConnectCall rpc, FileInfo file) {
        rpc.reply(E2bJson.object().set("entry", FileEntries.describe(files(rpc), rpc.fileUser(), file)));
    }

    private static RecordedFiles changes(ConnectCall rpc) {
        return rpc.access().files(Via.E2B);
    }

    private static GuestFiles files(ConnectCall rpc) {
        return rpc.access().guest().files();
    }
}
