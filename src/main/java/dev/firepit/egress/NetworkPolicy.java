package dev.firepit.egress;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.host.Json;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a sandbox may reach: its own rules, those of the operator's profiles that it names, and its secrets' names.
 *
 * @param headers for a name or {@code *.suffix}, the headers to set; once the policy is checked, their values are sealed
 */
@RegisterForReflection
public record NetworkPolicy(
        List<String> allow,
        List<String> deny,
        List<String> profiles,
        List<String> secrets,
        Map<String, Map<String, String>> headers) {
    public static final NetworkPolicy NOTHING = new NetworkPolicy(List.of(), List.of(), List.of(), List.of());

    public NetworkPolicy(List<String> allow, List<String> deny, List<String> profiles, List<String> secrets) {
        this(allow, deny, profiles, secrets, Map.of());
    }

    public NetworkPolicy and(NetworkPolicy more) {
        var allHeaders = new TreeMap<>(headers);
        allHeaders.putAll(more.headers);
        return new NetworkPolicy(
                join(allow, more.allow),
                join(deny, more.deny),
                join(profiles, more.profiles),
                join(secrets, more.secrets),
                allHeaders);
    }

    private static List<String> join(List<String> first, List<String> second) {
        return Stream.concat(first.stream(), second.stream()).distinct().toList();
    }

    public @Nullable String toColumn() {
        return equals(NOTHING) ? null : new String(Json.bytes(this), UTF_8);
    }

    public static NetworkPolicy ofColumn(@Nullable String json) {
        return json == null ? NOTHING : Json.ofColumn(json, NetworkPolicy.class);
    }
}
