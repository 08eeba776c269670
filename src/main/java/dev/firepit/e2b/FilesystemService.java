package dev.firepit.e2b;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.guest.FileInfo;
import dev.firepit.guest.GuestFiles;
import java.util.Map;
import java.util.function.Consumer;

/** E2B's {@code filesystem.Filesystem}, but for its watches. */
final class FilesystemService {
    static final Map<String, Consumer<Rpc>> METHODS = Map.of(
            "Stat", rpc -> reply(rpc, files(rpc).stat(rpc.fileUser(), path(rpc, "path"))),
            "Move", rpc -> reply(rpc, files(rpc).move(rpc.fileUser(), path(rpc, "source"), path(rpc, "destination"))),
            "MakeDir", FilesystemService::makeDir,
            "ListDir",
                    rpc -> rpc.reply(new Listing(rpc)
                            .of(path(rpc, "path"), rpc.request().number("depth").orElse(1))),
            "Remove", FilesystemService::remove);

    private FilesystemService() {}

    static String path(Rpc rpc, String field) {
        return Entries.fromHome(rpc.request().text(field).orElse(""));
    }

    private static void makeDir(Rpc rpc) {
        String path = path(rpc, "path");
        try {
            // Through a link, and failing for a file.
            files(rpc).stat(rpc.fileUser(), path + "/.");
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.FILE_NOT_FOUND) {
                throw e;
            }
            reply(rpc, files(rpc).mkdir(rpc.fileUser(), path));
            return;
        }
        throw new FirepitException(ErrorCode.FILE_EXISTS, "directory already exists: " + path);
    }

    private static void remove(Rpc rpc) {
        try {
            files(rpc).remove(rpc.fileUser(), path(rpc, "path"), true);
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.FILE_NOT_FOUND) {
                throw e;
            }
        }
        rpc.reply(Wire.object());
    }

    private static void reply(Rpc rpc, FileInfo file) {
        rpc.reply(Wire.object().set("entry", Entries.describe(files(rpc), rpc.fileUser(), file)));
    }

    private static GuestFiles files(Rpc rpc) {
        return rpc.access().guest().files();
    }
}
