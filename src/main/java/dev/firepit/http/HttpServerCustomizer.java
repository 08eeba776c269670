package dev.firepit.http;

import io.quarkus.vertx.http.HttpServerOptionsCustomizer;
import io.vertx.core.http.HttpServerOptions;
import jakarta.inject.Singleton;

/** Sets the server options that have no {@code quarkus.http} setting. */
@Singleton
final class HttpServerCustomizer implements HttpServerOptionsCustomizer {
    @Override
    public void customizeHttpServer(HttpServerOptions options) {
        // With no idle timeout, only the kernel's probes find a peer that vanished.
        options.setTcpKeepAlive(true);
        // A small compressed frame could inflate past the limit on messages.
        options.setPerMessageWebSocketCompressionSupported(false);
        options.setPerFrameWebSocketCompressionSupported(false);
        // A browser that offers its key as a subprotocol must be answered with one.
        options.addWebSocketSubProtocol("firepit");
    }

    @Override
    public void customizeHttpsServer(HttpServerOptions options) {
        customizeHttpServer(options);
    }
}
