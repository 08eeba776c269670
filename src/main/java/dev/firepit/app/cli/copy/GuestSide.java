package dev.firepit.app.cli.copy;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.FILE_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;
import static dev.firepit.base.error.ErrorCode.SERVER_UNREACHABLE;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.copy.CopyItem.Kind;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.file.FileDocument;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.attribute.FileTime;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The files of a sandbox, a checkpoint or a volume, whose routes have the same form, as one side of a copy. */
final class GuestSide implements CopySide {

    private final ApiClient api;
    private final String route;
    private final String label;
    private final String readQuery;
    private final String writeQuery;
    private final String retry;

    private GuestSide(ApiClient api, String route, String label, String readQuery, String writeQuery, String retry) {
        this.api = api;
        this.route = route;
        this.label = label;
        this.readQuery = readQuery;
        this.writeQuery = writeQuery;
        this.retry = retry;
    }

    static GuestSide ofSandbox(ApiClient api, String sandbox, @Nullable String user) {
        return withAccounts(api, route("/sandboxes/%s", sandbox), sandbox, user);
    }

    /** It can only be read. */
    static GuestSide ofCheckpoint(ApiClient api, String checkpoint, @Nullable String user) {
        return withAccounts(api, route("/checkpoints/%s", checkpoint), checkpoint, user);
    }

    private static GuestSide withAccounts(ApiClient api, String route, String id, @Nullable String user) {
        String query = user == null ? "" : route("&user=%s", user);
        String retry = "root".equals(user) ? "again" : "-u root";
        return new GuestSide(api, route, id + ":", query, query, retry);
    }

    /** For a sandbox: reads from its disk if it isn't running. */
    GuestSide withoutWaking() {
        return new GuestSide(api, route, label, readQuery + "&wake=false", writeQuery, retry);
    }

    /** @param owner a volume has no accounts, so this is {@code UID} or {@code UID:GID} */
    static GuestSide ofVolume(ApiClient api, String volume, @Nullable String owner) {
        String query = "";
        if (owner != null) {
            if (!owner.matches("\\d{1,10}(:\\d{1,10})?")) {
                throw FirepitException.invalid("--user", "a volume has no accounts; give UID or UID:GID, such as 0");
            }
            String[] ids = owner.split(":", -1);
            query = "&uid=%s&gid=%s".formatted(ids[0], ids[ids.length - 1]);
        }
        return new GuestSide(api, route("/volumes/%s", volume), "volume:" + volume + "/", "", query, "again");
    }

    @Override
    public Optional<CopyItem> stat(String path) {
        FileDocument info;
        try {
            info = api.get(files("/stat", path, readQuery), FileDocument.class).document();
        } catch (FirepitException e) {
            if (e.code() == FILE_NOT_FOUND) {
                return Optional.empty();
            }
            throw e;
        }
        Kind kind = switch (info.type()) {
            case "file" -> Kind.FILE;
            case "directory" -> Kind.FOLDER;
            case "symlink" -> Kind.SYMLINK;
            default -> Kind.SPECIAL;
        };
        return Optional.of(new CopyItem(
                kind,
                "",
                Integer.parseInt(info.mode(), 8),
                FileTime.from(info.modifiedAt()),
                info.size(),
                requireNonNullElse(info.target(), "")));
    }

    @Override
    public void send(String path, CopyItem found, String name, CopyItem.Sink sink) throws IOException {
        var item = new CopyItem(found.kind(), name, found.mode(), found.modified(), found.size(), found.link());
        try (var content = switch (item.kind()) {
            case FILE -> download("", path);
            case FOLDER -> download("/archive", path);
            case SYMLINK, HARD_LINK, SPECIAL -> InputStream.nullInputStream();
        }) {
            if (!name.isEmpty()) {
                sink.accept(item, content);
            }
            if (item.kind() == Kind.FOLDER) {
                GuestTarReader.read(content, name, sink);
            }
        }
    }

    @Override
    public String describe(String path) {
        return label + path;
    }

    /** Replaces one file in one step. */
    void write(String path, int mode, InputStream content) {
        String query = "&mode=%03o".formatted(mode & 0777);
        api.upload("PUT", files("", path, writeQuery) + query, BodyPublishers.ofInputStream(() -> content));
    }

    void unpack(String folder, InputStream tar) {
        api.upload("PUT", files("/archive", folder, writeQuery), BodyPublishers.ofInputStream(() -> tar));
    }

    /** Streams the source's items into the folder. */
    void receive(String folder, CopyItem.Source source) throws IOException {
        TarSink.stream(source, tar -> {
            unpack(folder, tar);
            return folder;
        });
    }

    /** Once its reply has begun, the server can report a failure only by breaking the connection. */
    private InputStream download(String action, String path) {
        try {
            return new FilterInputStream(api.download(files(action, path, readQuery))) {
                @Override
                public int read(byte[] into, int offset, int length) {
                    try {
                        return in.read(into, offset, length);
                    } catch (IOException e) {
                        throw brokeOff(path, e);
                    }
                }
            };
        } catch (FirepitException e) {
            throw e.code() == SERVER_UNREACHABLE && !ApiClient.neverArrived(e) ? brokeOff(path, e) : e;
        }
    }

    private FirepitException brokeOff(String path, Exception cause) {
        return new FirepitException(
                GUEST_FAULT,
                "the copy of %s broke off: a file was unreadable or changed, or the connection was lost; try %s, or see the server's log"
                        .formatted(describe(path), retry),
                cause);
    }

    private String files(String action, String path, String query) {
        return route + route("/files" + action + "?path=%s", path) + query;
    }
}
