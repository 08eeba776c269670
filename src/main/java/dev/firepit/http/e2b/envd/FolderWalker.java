package dev.firepit.http.e2b.envd;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.GuestFiles;
import java.util.List;

/** Lists a folder's entries down to a given depth, each folder before its contents. */
final class FolderWalker {
    private static final int MAX_DEPTH = 256;

    /** The size limit of the reply's JSON, which is about 100,000 ordinary entries. */
    private static final int MAX_MIB = 24;

    private final GuestFiles files;
    private final String user;
    private final ObjectNode reply = E2bJson.object();
    private final ArrayNode entries = reply.putArray("entries");
    private long size;

    FolderWalker(ConnectCall rpc) {
        files = rpc.access().guest().files();
        user = rpc.fileUser();
    }

    ObjectNode of(String folder, int depth) {
        add(files.list(user, folder), Math.min(depth, MAX_DEPTH));
        return reply;
    }

    private void add(List<FileInfo> listed, int depth) {
        // Count all entries before descending into any, because they stay in memory meanwhile.
        List<String> described = listed.stream()
                .map(file -> countBytes(FileEntries.describe(files, user, file).toString()))
                .toList();
        for (int i = 0; i < listed.size(); i++) {
            entries.addRawValue(new RawValue(described.get(i)));
            if (depth > 1 && listed.get(i).type() == FileInfo.Type.DIRECTORY) {
                add(listIfReadable(listed.get(i).path()), depth - 1);
            }
        }
    }

    private String countBytes(String json) {
        size += json.length();
        if (size > MAX_MIB << 20) {
            throw new FirepitException(
                    ErrorCode.TOO_LARGE, "the listing is over %d MiB; list less deep".formatted(MAX_MIB));
        }
        return json;
    }

    private List<FileInfo> listIfReadable(String folder) {
        try {
            return files.list(user, folder);
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.PERMISSION_DENIED && e.code() != ErrorCode.FILE_NOT_FOUND) {
                throw e;
            }
            return List.of();
        }
    }
}
