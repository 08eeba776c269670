package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.egress.secret.TokenEndpoint;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import org.jspecify.annotations.Nullable;

/**
 * Ends an allowed request with a reply of the gateway's own, because of its credentials. The request never reaches its
 * server. The message is for the egress log.
 */
final class LocalReply extends Exception {
    private static final long serialVersionUID = 1;

    private final int status;
    private final @Nullable String code;
    private final String text;

    private LocalReply(int status, @Nullable String code, String text, String logged) {
        super(logged, null, false, false);
        this.status = status;
        this.code = code;
        this.text = text;
    }

    static LocalReply error(HttpResponseStatus status, String code, String explanation) {
        return new LocalReply(
                status.code(), code, "Firepit didn't send this request: %s.".formatted(explanation), explanation);
    }

    static LocalReply renewal(TokenEndpoint endpoint) {
        TokenEndpoint.TokenAnswer answer = endpoint.answerForGuest();
        String logged = "the gateway answered with the placeholder of the secret '%s'".formatted(endpoint.name());
        return new LocalReply(answer.status(), null, answer.body(), logged);
    }

    int status() {
        return status;
    }

    FullHttpResponse responseTo(HttpRequest request) {
        if (code == null) {
            return response(request, "application/json", text);
        }
        FullHttpResponse response =
                request.headers().get(HttpHeaderNames.AUTHORIZATION, "").startsWith("AWS")
                        ? awsError(request)
                        : response(request, "text/plain; charset=utf-8", text + "\n");
        response.headers().set("Firepit-Error", code);
        return response;
    }

    /** AWS's clients show an error's message only if it comes in the format of the service's protocol. */
    private FullHttpResponse awsError(HttpRequest request) {
        String message = text.replaceAll("[^ -~]|[<>&\"\\\\]", "?");
        String error = "<Error><Code>%s</Code><Message>%s</Message></Error>".formatted(code, message);
        if (request.headers().get(HttpHeaderNames.CONTENT_TYPE, "").startsWith("application/x-www-form-urlencoded")) {
            return response(request, "text/xml", "<ErrorResponse>" + error + "</ErrorResponse>");
        }
        return request.headers().get(HttpHeaderNames.AUTHORIZATION).contains("/s3")
                ? response(request, "application/xml", error)
                : response(
                        request, "application/json", "{\"__type\":\"%s\",\"message\":\"%s\"}".formatted(code, message));
    }

    private FullHttpResponse response(HttpRequest request, String type, String body) {
        byte[] bytes = body.getBytes(UTF_8);
        var response = new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1,
                HttpResponseStatus.valueOf(status),
                request.method().equals(HttpMethod.HEAD) ? Unpooled.EMPTY_BUFFER : Unpooled.wrappedBuffer(bytes));
        response.headers()
                .set("Content-Type", type)
                .set("Content-Length", bytes.length)
                .set("Cache-Control", "no-store");
        return response;
    }
}
