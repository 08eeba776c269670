package dev.firepit.http.e2b.control;

import static dev.firepit.base.error.ErrorCode.ROUTE_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.UNAUTHORIZED;
import static dev.firepit.base.error.ErrorCode.VOLUME_NOT_FOUND;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.StoredJson;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.BearerToken;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.ProtocolHandler;
import dev.firepit.http.core.ResponseStream;
import dev.firepit.http.core.TargetHost;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.volume.OwnerAndMode;
import dev.firepit.volume.VolumeEntry;
import dev.firepit.volume.VolumeFiles;
import dev.firepit.volume.VolumePath;
import dev.firepit.volume.VolumeService;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Serves a volume's files to E2B's clients. They send no API key here, so the volume's token is the credential. */
@Singleton
final class VolumeContentHandler implements ProtocolHandler {
    private static final String PREFIX = "/volumecontent/";
    private static final Set<String> CALLS =
            Set.of("GET path", "PATCH path", "DELETE path", "GET dir", "POST dir", "GET file", "PUT file");
    private static final int MAX_PATCH_BYTES = 4096;

    /** E2B's defaults, with which every user of a sandbox can change what a client has made. */
    private static final OwnerAndMode NEW_FILE = new OwnerAndMode(9090L, 9090L, 0666L);

    private static final OwnerAndMode NEW_FOLDER = new OwnerAndMode(9090L, 9090L, 0777L);

    private final VolumeService volumes;
    private final VolumeFiles files;
    private final SandboxTokens tokens;
    private final Authenticator authenticator;
    private final E2bControlApi controlPlane;

    VolumeContentHandler(
            VolumeService volumes,
            VolumeFiles files,
            SandboxTokens tokens,
            Authenticator authenticator,
            E2bControlApi controlPlane) {
        this.volumes = volumes;
        this.files = files;
        this.tokens = tokens;
        this.authenticator = authenticator;
        this.controlPlane = controlPlane;
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return String.valueOf(request.path()).startsWith(PREFIX) && controlPlane.claims(request);
    }

    @Override
    public Dispatch dispatch(HttpExchange exchange) {
        HttpServerRequest request = exchange.request();
        String[] parts = request.path().substring(PREFIX.length()).split("/", 2);
        String id = parts[0];
        if (!tokens.accepts(
                SandboxTokens.Use.VOLUME, id, BearerToken.of(request).orElse(null))) {
            throw new FirepitException(
                    UNAUTHORIZED,
                    "the volume's token is missing or wrong; connect to it with a key of the scope 'use'");
        }
        String call = request.method().name() + " " + (parts.length == 2 ? parts[1] : "");
        if (!CALLS.contains(call)) {
            throw new FirepitException(ROUTE_NOT_FOUND, "there is no such route");
        }
        Volume volume = volumes.find(id).orElseThrow(VolumeContentHandler::deleted);
        return new Dispatch(new TargetHost.VolumeHome(volume.tenant(), volume.name()), () -> {
            if (!authenticator.admitToken(exchange, volume.tenant(), "volume " + call)) {
                throw deleted();
            }
            serve(exchange, call, volume);
        });
    }

    private static FirepitException deleted() {
        return new FirepitException(VOLUME_NOT_FOUND, "the volume has been deleted");
    }

    private void serve(HttpExchange exchange, String call, Volume volume) {
        HttpServerRequest request = exchange.request();
        var path = VolumePath.parse(
                "path",
                E2bRequest.required("path", E2bJson.query(request, "path").orElse(null)));
        switch (call) {
            case "GET path" -> E2bJson.send(exchange, 200, document(files.stat(volume, path)));
            case "PATCH path" ->
                E2bJson.send(exchange, 200, document(files.setAttributes(volume, path, patchOf(exchange))));
            case "DELETE path" -> {
                files.remove(volume, path, true);
                E2bJson.sendNoContent(exchange);
            }
            case "GET dir" -> list(exchange, files.list(volume, path, depthOf(request)));
            case "POST dir" -> {
                OwnerAndMode attributes = attributesOf(request).orElse(NEW_FOLDER);
                E2bJson.send(exchange, 201, document(files.makeFolder(volume, path, attributes, isForced(request))));
            }
            case "GET file" ->
                ResponseStream.send(exchange, "application/octet-stream", out -> files.read(volume, path, out));
            default -> {
                OwnerAndMode given = attributesOf(request);
                OwnerAndMode forParents =
                        isForced(request) ? new OwnerAndMode(given.uid(), given.gid(), null).orElse(NEW_FOLDER) : null;
                VolumeEntry written =
                        files.write(volume, path, exchange.body().stream(), given.orElse(NEW_FILE), forParents);
                E2bJson.send(exchange, 201, document(written));
            }
        }
    }

    private static void list(HttpExchange exchange, List<VolumeEntry> entries) {
        exchange.writer().sendJson(out -> {
            try (var array = StoredJson.MAPPER.writer().writeValuesAsArray(out)) {
                for (VolumeEntry entry : entries) {
                    array.write(document(entry));
                }
            }
        });
    }

    private static int depthOf(HttpServerRequest request) {
        long depth = E2bJson.number(request, "depth").orElse(1L);
        if (depth < 1) {
            throw FirepitException.invalid("depth", "must be at least 1");
        }
        return (int) Math.min(depth, Integer.MAX_VALUE);
    }

    private static boolean isForced(HttpServerRequest request) {
        String force = E2bJson.query(request, "force").orElse("false").toLowerCase(Locale.ROOT);
        if (!force.equals("true") && !force.equals("false")) {
            throw FirepitException.invalid("force", "must be true or false");
        }
        return force.equals("true");
    }

    private static OwnerAndMode attributesOf(HttpServerRequest request) {
        return new OwnerAndMode(
                E2bJson.number(request, "uid").orElse(null),
                E2bJson.number(request, "gid").orElse(null),
                E2bJson.number(request, "mode").orElse(null));
    }

    private static OwnerAndMode patchOf(HttpExchange exchange) {
        String wanted = "must be a JSON object with any of uid, gid and mode";
        try {
            byte[] body = exchange.body().readWhole(exchange.body().stream(), MAX_PATCH_BYTES);
            if (body.length > MAX_PATCH_BYTES || !(StoredJson.MAPPER.readTree(body) instanceof ObjectNode patch)) {
                throw FirepitException.invalid("body", wanted);
            }
            var attributes = new OwnerAndMode(take(patch, "uid"), take(patch, "gid"), take(patch, "mode"));
            if (!patch.isEmpty()) {
                throw FirepitException.invalid("body", wanted);
            }
            return attributes;
        } catch (IOException e) {
            throw FirepitException.invalid("body", wanted);
        }
    }

    private static @Nullable Long take(ObjectNode patch, String field) {
        JsonNode value = patch.remove(field);
        if (value == null || value.isNull()) {
            return null;
        }
        if (!value.isIntegralNumber() || !value.canConvertToLong()) {
            throw FirepitException.invalid(field, "must be a whole number");
        }
        return value.longValue();
    }

    private static ObjectNode document(VolumeEntry entry) {
        FileStatus status = entry.status();
        ObjectNode document = E2bJson.object()
                .put("name", entry.name())
                .put("type", entry.typeOr("unknown"))
                .put("path", entry.path())
                .put("size", status.size())
                .put("mode", status.permissions())
                .put("uid", Integer.toUnsignedLong(status.uid()))
                .put("gid", Integer.toUnsignedLong(status.gid()))
                .put("atime", VolumeEntry.printable(status.accessed()).toString())
                .put("mtime", VolumeEntry.printable(status.modified()).toString())
                .put("ctime", VolumeEntry.printable(status.changed()).toString());
        return entry.target() == null ? document : document.put("target", entry.target());
    }

    @Override
    public void refuse(HttpExchange exchange, FirepitException failure) {
        exchange.recordRefusal(failure);
        // Clients would take a 404 to mean that the path they named is gone.
        int status = failure.code() == ROUTE_NOT_FOUND ? 501 : failure.code().status();
        E2bJson.send(
                exchange,
                status,
                E2bJson.object().put("code", failure.code().wireName()).put("message", failure.getMessage()));
    }
}
