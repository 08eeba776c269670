package dev.firepit.http.ingress;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.SandboxDomain;
import io.vertx.core.http.HttpServerRequest;

/** Tells a person in a browser why a sandbox's port didn't open. */
final class RefusalPage {
    private RefusalPage() {}

    private static String page(String html) {
        return """
            <!doctype html>
            <html lang="en">
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width">
            <meta name="color-scheme" content="light dark">
            <title>No preview · Firepit</title>
            <main style="max-width: 36em; margin: 20vh auto; padding: 0 1em; font: 16px/1.5 system-ui, sans-serif">
            <h1>No preview</h1>
            <p>%s.</p>
            </main>
            </html>
            """.formatted(html);
    }

    static boolean isWantedBy(HttpServerRequest request) {
        String accepted = request.getHeader("Accept");
        return accepted != null && accepted.startsWith("text/html");
    }

    static void send(HttpExchange exchange, int status, String message) {
        SandboxDomain.forbidActiveContent(exchange);
        String text = message.replace("&", "&amp;").replace("<", "&lt;");
        exchange.writer().send(status, "text/html; charset=utf-8", page(text).getBytes(UTF_8));
    }
}
