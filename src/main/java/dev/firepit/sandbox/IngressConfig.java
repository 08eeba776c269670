package dev.firepit.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * How a sandbox's ports are served over HTTP.
 *
 * @param open whether every port is public, so that a request needs no token
 * @param hostHeader the Host that the guest's server gets, in which {@code ${PORT}} stands for the port
 * @param httpsPorts the ports whose servers speak TLS
 * @param publicPorts the ports that are public even if {@code open} is false
 */
@RegisterForReflection
public record IngressConfig(
        boolean open,
        @Nullable String hostHeader,
        List<Integer> httpsPorts,
        // Left out when empty, so that the digests of stored requests stay as they are.
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<Integer> publicPorts) {
    public static final IngressConfig PRIVATE = new IngressConfig(false, null, List.of(), List.of());

    private static final String PORT = "${PORT}";
    private static final int MAX_PORTS = 128;

    public IngressConfig {
        if (hostHeader != null && !hostHeader.replace(PORT, "1").matches("[A-Za-z0-9._-]{1,253}(:\\d{1,5})?")) {
            throw FirepitException.invalid("ingress.hostHeader", "must be a host, such as localhost:${PORT}");
        }
        RequestLimits.checkRange("ingress.httpsPorts.length", httpsPorts.size(), 0, MAX_PORTS);
        httpsPorts.forEach(port -> RequestLimits.checkRange("ingress.httpsPorts", port, 1, 65_535));
        httpsPorts = List.copyOf(httpsPorts);
        publicPorts = requireNonNullElse(publicPorts, List.of());
        RequestLimits.checkRange("ingress.publicPorts.length", publicPorts.size(), 0, MAX_PORTS);
        publicPorts.forEach(port -> RequestLimits.checkRange("ingress.publicPorts", port, 1, 65_535));
        publicPorts = List.copyOf(new TreeSet<>(publicPorts));
    }

    public boolean isPublic(int port) {
        return open || publicPorts.contains(port);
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
