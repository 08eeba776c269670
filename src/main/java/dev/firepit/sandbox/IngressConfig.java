package dev.firepit.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a sandbox's ports are served over HTTP.
 *
 * @param open whether a request needs no token
 * @param hostHeader the Host that the guest's server gets, in which {@code ${PORT}} stands for the port
 * @param httpsPorts the ports whose servers speak TLS
 */
@RegisterForReflection
public record IngressConfig(boolean open, @Nullable String hostHeader, List<Integer> httpsPorts) {
    public static final IngressConfig PRIVATE = new IngressConfig(false, null, List.of());

    private static final String PORT = "${PORT}";
    private static final int MAX_PORTS = 128;

    public IngressConfig {
        if (hostHeader != null && !hostHeader.replace(PORT, "1").matches("[A-Za-z0-9._-]{1,253}(:\\d{1,5})?")) {
            throw FirepitException.invalid("ingress.hostHeader", "must be a host, such as localhost:${PORT}");
        }
        RequestLimits.checkRange("ingress.httpsPorts.length", httpsPorts.size(), 0, MAX_PORTS);
        httpsPorts.forEach(port -> RequestLimits.checkRange("ingress.httpsPorts", port, 1, 65_535));
        httpsPorts = List.copyOf(httpsPorts);
    }

    public Optional<String> hostHeaderFor(int port) {
        return Optional.ofNullable(hostHeader).map(host -> host.replace(PORT, String.valueOf(port)));
    }

    public @Nullable String toColumn() {
        return equals(PRIVATE) ? null : new String(StoredJson.bytes(this), UTF_8);
    }

    static IngressConfig ofColumn(@Nullable String json) {
        return json == null ? PRIVATE : StoredJson.ofColumn(json, IngressConfig.class);
    }
}
