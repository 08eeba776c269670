package dev.firepit.egress.policy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a sandbox may reach: its own rules, the operator's profiles that it names, and the secrets that it may use.
 *
 * @param headers for a name or {@code *.suffix}, the headers to set; validation encrypts their values
 * @param secretIds for each name in {@code secrets}, the id of the secret that was granted; validation fills it in
 * @param ask rules for the HTTP requests that wait for a person's approval
 */
@RegisterForReflection
public record NetworkPolicy(
        List<String> allow,
        List<String> deny,
        List<String> profiles,
        List<String> secrets,
        Map<String, Map<String, String>> headers,
        // Left out when empty, so that the digests of stored templates and requests stay as they are.
        @JsonInclude(JsonInclude.Include.NON_EMPTY) Map<String, String> secretIds,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<String> ask) {
    public static final NetworkPolicy NOTHING = new NetworkPolicy(List.of(), List.of(), List.of(), List.of());

    private static final int VERSION_LENGTH = 24;

    public NetworkPolicy {
        secretIds = requireNonNullElse(secretIds, Map.of());
        ask = requireNonNullElse(ask, List.of());
    }

    public NetworkPolicy(
            List<String> allow,
            List<String> deny,
            List<String> profiles,
            List<String> secrets,
            Map<String, Map<String, String>> headers) {
        this(allow, deny, profiles, secrets, headers, Map.of(), List.of());
    }

    public NetworkPolicy(List<String> allow, List<String> deny, List<String> profiles, List<String> secrets) {
        this(allow, deny, profiles, secrets, Map.of());
    }

    /** Returns the id of each granted secret by its name, in order. The policy must have been validated. */
    Map<String, String> grants() {
        var grants = new LinkedHashMap<String, String>();
        secrets.forEach(name -> grants.put(name, secretIds.getOrDefault(name, SecretTable.INITIAL_ID)));
        return grants;
    }

    NetworkPolicy withGrants(Map<String, String> grants) {
        return new NetworkPolicy(allow, deny, profiles, List.copyOf(grants.keySet()), headers, Map.copyOf(grants), ask);
    }

    public NetworkPolicy withAsk(List<String> rules) {
        return new NetworkPolicy(allow, deny, profiles, secrets, headers, secretIds, rules);
    }

    /** Each header rule as {@code HOST: HEADER}, without its value. */
    public List<String> headerNames() {
        var names = new ArrayList<String>();
        headers.forEach((hosts, values) -> values.keySet().forEach(header -> names.add(headerName(hosts, header))));
        return names;
    }

    static String headerName(String hosts, String header) {
        return hosts + ": " + header;
    }

    /**
     * A digest rather than a counter, so that it also changes when a granted secret is deleted, which writes no policy.
     */
    public String version() {
        return HostFiles.sha256(StoredJson.bytes(this)).substring(0, VERSION_LENGTH);
    }

    public NetworkPolicy and(NetworkPolicy more) {
        var allHeaders = new TreeMap<>(headers);
        allHeaders.putAll(more.headers);
        var allIds = new TreeMap<>(secretIds);
        allIds.putAll(more.secretIds);
        return new NetworkPolicy(
                join(allow, more.allow),
                join(deny, more.deny),
                join(profiles, more.profiles),
                join(secrets, more.secrets),
                allHeaders,
                allIds,
                join(ask, more.ask));
    }

    private static List<String> join(List<String> first, List<String> second) {
        return Stream.concat(first.stream(), second.stream()).distinct().toList();
    }

    public @Nullable String toColumn() {
        return equals(NOTHING) ? null : new String(StoredJson.bytes(this), UTF_8);
    }

    public static NetworkPolicy ofColumn(@Nullable String json) {
        NetworkPolicy stored = json == null ? NOTHING : StoredJson.ofColumn(json, NetworkPolicy.class);
        // Give every name an id. Otherwise validating this policy again, as happens to a key's policy for each sandbox,
        // would grant whichever secret has that name by then.
        return stored.withGrants(stored.grants());
    }
}
