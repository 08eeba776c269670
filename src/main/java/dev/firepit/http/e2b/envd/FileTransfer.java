package dev.firepit.http.e2b.envd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.recording.RecordedFiles;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.GuestFiles;
import io.vertx.core.http.HttpServerRequest;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.apache.james.mime4j.MimeException;
import org.apache.james.mime4j.stream.EntityState;
import org.apache.james.mime4j.stream.MimeConfig;
import org.apache.james.mime4j.stream.MimeTokenStream;
import org.apache.james.mime4j.stream.RecursionMode;

/** One download or upload of E2B's {@code /files}. Each streams, and a file appears only once all of it has come. */
final class FileTransfer {
    private static final String BYTES = "application/octet-stream";
    private static final String METADATA_HEADER = "x-metadata-";
    private static final int MAX_METADATA_BYTES = 3000;
    private static final int MAX_FILES = 10_000;
    private static final int BUFFER = 64 * 1024;
    private static final Pattern PARAMETER =
            Pattern.compile("(?i);\\s*(name|filename)=(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|([^;\\s]*))");

    private final HttpExchange exchange;
    private final HttpServerRequest request;
    private final GuestFiles files;
    private final RecordedFiles changes;
    private final String user;
    private final Optional<String> path;

    FileTransfer(HttpExchange exchange, SandboxAccess access) {
        this.exchange = exchange;
        this.request = exchange.request();
        this.files = access.guest().files();
        changes = access.files(Via.E2B);
        user = GuestFiles.withoutPermissionChecks(access.user(E2bJson.query(request, "username")));
        path = E2bJson.query(request, "path").map(FileEntries::fromHome);
    }

    void download() {
        InputStream content = files.read(user, requirePath());
        String name = requirePath().substring(requirePath().lastIndexOf('/') + 1);
        exchange.response()
                .putHeader(
                        "Content-Disposition",
                        "attachment; filename*=UTF-8''"
                                + URLEncoder.encode(name, UTF_8)
                                        .replace("+", "%20")
                                        .replace("*", "%2A"));
        SandboxDomain.forbidActiveContent(exchange);
        exchange.writer().download(BYTES, content);
    }

    void upload() {
        String type = requireNonNullElse(request.getHeader("Content-Type"), BYTES);
        Map<String, String> metadata = metadata();
        try {
            InputStream body = decoded(exchange.body().stream());
            List<ObjectNode> written = type.toLowerCase(Locale.ROOT).startsWith("multipart/form-data")
                    ? writeParts(body, type, metadata)
                    : List.of(write(requirePath(), body, metadata));
            E2bJson.send(exchange, 200, E2bJson.array(written.stream()));
        } catch (IOException | MimeException e) {
            throw new FirepitException(ErrorCode.INVALID_REQUEST, "the upload is malformed: " + e.getMessage(), e);
        }
    }

    private InputStream decoded(InputStream body) throws IOException {
        return switch (requireNonNullElse(request.getHeader("Content-Encoding"), "identity")
                .toLowerCase(Locale.ROOT)) {
            case "identity" -> body;
            case "gzip" -> new GZIPInputStream(body, BUFFER);
            default -> throw FirepitException.invalid("Content-Encoding", "must be gzip, or absent");
        };
    }

    private List<ObjectNode> writeParts(InputStream body, String type, Map<String, String> metadata)
            throws IOException, MimeException {
        var parts = new MimeTokenStream(MimeConfig.custom()
                .setStrictParsing(true)
                .setMaxContentLen(-1)
                .setMaxLineLen(BUFFER)
                .setMaxHeaderLen(BUFFER)
                .setMaxHeaderCount(32)
                .build());
        parts.setRecursionMode(RecursionMode.M_NO_RECURSE);
        parts.parseHeadless(body, type);
        var written = new ArrayList<ObjectNode>();
        Map<String, String> disposition = Map.of();
        for (EntityState state = parts.getState(); state != EntityState.T_END_OF_STREAM; state = parts.next()) {
            if (state == EntityState.T_START_BODYPART) {
                disposition = Map.of();
            } else if (state == EntityState.T_FIELD
                    && parts.getField().getName().equalsIgnoreCase("Content-Disposition")) {
                disposition = parameters(new String(parts.getField().getRaw().toByteArray(), UTF_8));
            } else if (state == EntityState.T_BODY && "file".equals(disposition.get("name"))) {
                if (written.size() == (path.isPresent() ? 1 : MAX_FILES)) {
                    throw FirepitException.invalid(
                            "file", "send one with a path, or up to %d without".formatted(MAX_FILES));
                }
                String target = path.orElse(FileEntries.fromHome(disposition.getOrDefault("filename", "")));
                written.add(write(target, parts.getInputStream(), metadata));
            }
        }
        return written;
    }

    /** Browsers and Node escape a quote and line ends by percent; Python's clients also double a backslash. */
    private static Map<String, String> parameters(String header) {
        var parameters = new HashMap<String, String>();
        for (Matcher found = PARAMETER.matcher(header); found.find(); ) {
            String value = requireNonNullElse(found.group(2), String.valueOf(found.group(3)));
            parameters.putIfAbsent(
                    found.group(1).toLowerCase(Locale.ROOT),
                    value.replaceAll("\\\\([\\\\\"])", "$1")
                            .replace("%22", "\"")
                            .replace("%0A", "\n")
                            .replace("%0D", "\r"));
        }
        return parameters;
    }

    private ObjectNode write(String target, InputStream content, Map<String, String> metadata) {
        FileInfo file = changes.write(user, target, content, OptionalInt.empty(), metadata);
        return FileEntries.withMetadata(
                E2bJson.object()
                        .put("name", file.name())
                        .put("path", file.path())
                        .put("type", "file"),
                file);
    }

    private Map<String, String> metadata() {
        var metadata = new TreeMap<String, String>();
        for (var header : request.headers()) {
            String name = header.getKey().toLowerCase(Locale.ROOT);
            if (name.startsWith(METADATA_HEADER)) {
                metadata.put(FileEntries.METADATA + name.substring(METADATA_HEADER.length()), header.getValue());
            }
        }
        if (metadata.toString().length() > MAX_METADATA_BYTES) {
            throw FirepitException.invalid(
                    "metadata", "a file has room for %d characters of it".formatted(MAX_METADATA_BYTES));
        }
        return metadata;
    }

    private String requirePath() {
        return path.orElseThrow(() -> FirepitException.invalid("path", "is missing"));
    }
}
