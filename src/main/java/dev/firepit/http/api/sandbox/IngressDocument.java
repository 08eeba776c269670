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
        @Schema(name = "public", description = "Whether a request needs no token. Default: false.")
        @Nullable
        Boolean open,

        @Schema(description = "The Host that the guest's server gets.", examples = "localhost:${PORT}") @Nullable
        String hostHeader,

        @Schema(description = "The ports whose servers speak TLS.") @Nullable
        List<Integer> httpsPorts) {
    static @Nullable IngressDocument of(IngressConfig ingress) {
        return ingress.equals(IngressConfig.PRIVATE)
                ? null
                : new IngressDocument(ingress.open(), ingress.hostHeader(), ingress.httpsPorts());
    }

    static IngressConfig toIngress(@Nullable IngressDocument document) {
        return document == null
                ? IngressConfig.PRIVATE
                : new IngressConfig(
                        requireNonNullElse(document.open, false),
                        document.hostHeader,
                        requireNonNullElse(document.httpsPorts, List.of()));
    }
}
