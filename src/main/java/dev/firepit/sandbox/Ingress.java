package dev.firepit.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.error.FirepitException;
import dev.firepit.host.Json;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a sandbox's ports are served over HTTP.
 *
 * @param open whether a request needs no token
 * @param hostHeader the Host that the guest's server gets, in which {@code ${PORT}} stands for the port
 * @param httpsPorts those whose servers speak TLS
 */
@RegisterForReflection
public record Ingress(boolean open, @Nullable String hostHeader, List<Integer> httpsPorts) {
    public static final Ingress PRIVATE = new Ingress(false, null, List.of());

    private static final String PORT = "${PORT}";
    private static final int MOST_PORTS = 128;

    public Ingress {
        if (hostHeader != null && !hostHeader.replace(PORT, "1").matches("[A-Za-z0-9._-]{1,253}(:\\d{1,5})?")) {
            throw FirepitException.invalid("ingress.hostHeader", "must be a host, such as localhost:${PORT}");
        }
        Limits.checkRange("ingress.httpsPorts.length", httpsPorts.size(), 0, MOST_PORTS);
        httpsPorts.forEach(port -> Limits.checkRange("ingress.httpsPorts", port, 1, 65_535));
        httpsPorts = List.copyOf(httpsPorts);
    }

    public Optional<String> hostHeaderFor(int port) {
        return Optional.ofNullable(hostHeader).map(host -> host.replace(PORT, String.valueOf(port)));
    }

    @Nullable
    String toColumn() {
        return equals(PRIVATE) ? null : new String(Json.bytes(this), UTF_8);
    }

    static Ingress ofColumn(@Nullable String json) {
        return json == null ? PRIVATE : Json.ofColumn(json, Ingress.class);
    }
}
