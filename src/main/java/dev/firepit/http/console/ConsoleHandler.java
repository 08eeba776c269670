package dev.firepit.http.console;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.Problem;
import dev.firepit.http.core.ProtocolHandler;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.core.TargetHost;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Serves the console's few files, to anybody. */
@Singleton
final class ConsoleHandler implements ProtocolHandler {
    private static final Pattern PATH = Pattern.compile("/console(?:/([a-z]+\\.(js|css|svg|txt))?)?");
    private static final Map<String, String> TYPES = Map.of(
            "html",
            "text/html",
            "js",
            "text/javascript",
            "css",
            "text/css",
            "svg",
            "image/svg+xml",
            "txt",
            "text/plain");
    /** No script or style but its own files, no call but to this server, and no string ever read as markup. */
    private static final String POLICY =
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
                    + " base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

    private final SandboxDomain domain;

    ConsoleHandler(SandboxDomain domain) {
        this.domain = domain;
    }

    @Override
    public boolean claims(HttpServerRequest request) {
        return PATH.matcher(String.valueOf(request.path())).matches()
                && domain.target(request).isEmpty();
    }

    @Override
    public Dispatch dispatch(HttpExchange exchange) {
        return new Dispatch(TargetHost.ANY_HOST, () -> serve(exchange));
    }

    private static void serve(HttpExchange exchange) {
        exchange.call().setOperation("console");
        if (!List.of("GET", "HEAD").contains(exchange.request().method().name())) {
            throw new FirepitException(ErrorCode.METHOD_NOT_ALLOWED, "the console takes GET alone");
        }
        String path = exchange.request().path();
        send(exchange, path.contains(".") ? path.substring(path.lastIndexOf('/') + 1) : "index.html");
    }

    private static void send(HttpExchange exchange, String name) {
        byte[] content = read(name);
        String tag = '"' + HostFiles.sha256(content) + '"';
        exchange.response()
                .putHeader("Content-Security-Policy", POLICY)
                .putHeader("X-Content-Type-Options", "nosniff")
                .putHeader("Referrer-Policy", "no-referrer")
                .putHeader("Cross-Origin-Opener-Policy", "same-origin")
                .putHeader("Cache-Control", "no-cache")
                .putHeader("ETag", tag);
        boolean held = tag.equals(exchange.request().getHeader("If-None-Match"));
        String type = TYPES.get(name.substring(name.indexOf('.') + 1)) + "; charset=utf-8";
        exchange.writer().send(held ? 304 : 200, type, held ? new byte[0] : content);
    }

    private static byte[] read(String name) {
        try (InputStream file = ConsoleHandler.class.getResourceAsStream("/console/" + name)) {
            if (file == null) {
                throw new FirepitException(ErrorCode.ROUTE_NOT_FOUND, "the console has no file " + name);
            }
            return file.readAllBytes();
        } catch (IOException e) {
            throw FirepitException.couldNot("read the console's " + name, e);
        }
    }

    @Override
    public void refuse(HttpExchange exchange, FirepitException failure) {
        Problem.send(exchange, failure);
    }
}
