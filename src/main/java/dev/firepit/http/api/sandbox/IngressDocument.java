package dev.firepit.http.api.sandbox;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.firepit.sandbox.IngressConfig;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A sandbox's ingress settings, in requests and in replies. */
@Schema(name = "Ingress", description = "How a sandbox's ports are served over HTTP.")
@RegisterForReflection
public record IngressDocument(
        @JsonProperty("public")
        @Schema(
                name = "public",
                description = "Whether every port is public, and so needs no token or link. Default: false.")
        @Nullable
        Boolean open,

        @Schema(description = "The Host that the guest's server gets.", examples = "localhost:${PORT}") @Nullable
        String hostHeader,

        @Schema(description = "The ports whose servers speak TLS.") @Nullable
        List<Integer> httpsPorts,

        @Schema(description = "The ports that are public even if the others aren't.") @Nullable
        List<Integer> publicPorts) {
    static @Nullable IngressDocument of(IngressConfig ingress) {
        return ingress.equals(IngressConfig.PRIVATE)
                ? null
                : new IngressDocument(
                        ingress.open(),
                        ingress.hostHeader(),
                        ingress.httpsPorts(),
                        ingress.publicPorts().isEmpty() ? null : ingress.publicPorts());
    }

    static IngressConfig toIngress(@Nullable IngressDocument document) {
        return document == null
                ? IngressConfig.PRIVATE
                : new IngressConfig(
                        requireNonNullElse(document.open, false),
                        document.hostHeader,
                        requireNonNullElse(document.httpsPorts, List.of()),
                        requireNonNullElse(document.publicPorts, List.of()));
    }
}
