package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.rule.ConnectionAttempt;
import jakarta.inject.Singleton;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Headers that a sandbox's policy sets on its requests. Their values are sealed like secrets, and may refer to secrets.
 */
@Singleton
public final class HeaderRules {
    /** How a value names a secret. Sealing adds {@code @} and the id of the secret that is granted. */
    private static final Pattern REFERENCE = Pattern.compile("\\$\\{secret:([^}@]*)(?:@([^}]*))?}");

    private static final int MAX_VALUE_LENGTH = 8192;

    private final Vault vault;
    private final SecretService secrets;

    HeaderRules(Vault vault, SecretService secrets) {
        this.vault = vault;
        this.secrets = secrets;
    }

    /** The ids of the secrets that these values name, for {@link #seal}. */
    public Map<String, String> secretIds(TenantId tenant, String field, List<String> values) {
        Set<String> names = values.stream()
                .flatMap(value -> REFERENCE.matcher(value).results())
                .map(found -> found.group(1))
                .collect(Collectors.toSet());
        if (names.size() > SecretTable.MAX_RESERVED_IDS) {
            throw FirepitException.invalid(
                    field, "may name %d secrets at most".formatted(SecretTable.MAX_RESERVED_IDS));
        }
        return secrets.idsToGrant(tenant, names);
    }

    public String seal(String field, String hosts, String header, String value, Map<String, String> secretIds) {
        SecretBinding.checkHeaderName(field, header);
        if (value.length() > MAX_VALUE_LENGTH || !value.matches("[ -~]*")) {
            throw FirepitException.invalid(
                    field,
                    "the value of %s must be up to %d printable ASCII characters".formatted(header, MAX_VALUE_LENGTH));
        }
        String granted = REFERENCE.matcher(value.strip()).replaceAll(found -> {
            String id = secretIds.getOrDefault(found.group(1), SecretTable.INITIAL_ID);
            return Matcher.quoteReplacement("${secret:" + found.group(1) + (id.isEmpty() ? "" : "@" + id) + "}");
        });
        return vault.seal(label(hosts, header), granted.getBytes(US_ASCII));
    }

    /**
     * Decrypts a header rule. The supplier resolves it anew at each call, and returns empty until all of its secrets
     * exist, and for good once one of them is deleted.
     */
    public Supplier<Optional<Credential>> open(TenantId tenant, String hosts, String header, String sealed) {
        String template = new String(vault.open(label(hosts, header), sealed), US_ASCII);
        Map<String, String> ids = new LinkedHashMap<>();
        REFERENCE
                .matcher(template)
                .results()
                .forEach(found -> ids.put(found.group(1), requireNonNullElse(found.group(2), SecretTable.INITIAL_ID)));
        Supplier<List<Secret>> granted = secrets.follow(tenant, ids);
        return () -> {
            Map<String, Secret> referenced = new LinkedHashMap<>();
            granted.get().forEach(secret -> referenced.put(secret.name(), secret));
            return referenced.size() < ids.size()
                    ? Optional.empty()
                    : Optional.of(new ResolvedHeader(header, template, referenced));
        };
    }

    private static String label(String hosts, String header) {
        return "header " + hosts + " " + header;
    }

    private static final class ResolvedHeader implements Credential {
        private final String header;
        private final String template;
        private final Map<String, Secret> referenced;

        ResolvedHeader(String header, String template, Map<String, Secret> referenced) {
            this.header = header;
            this.template = template;
            this.referenced = referenced;
        }

        @Override
        public String name() {
            return referenced.isEmpty() ? "header:" + header : String.join(",", referenced.keySet());
        }

        @Override
        public boolean isBoundTo(ConnectionAttempt attempt) {
            return referenced.values().stream().allMatch(secret -> secret.mayGoTo(attempt));
        }

        @Override
        public List<Secret> secrets() {
            return List.copyOf(referenced.values());
        }

        @Override
        public Map.Entry<String, String> header(ConnectionAttempt attempt) {
            String value = REFERENCE
                    .matcher(template)
                    .replaceAll(found -> Matcher.quoteReplacement(
                            requireNonNull(referenced.get(found.group(1))).text()));
            return Map.entry(header, value);
        }

        /** Only the secrets are masked. The rest of the value may be as common as a media type. */
        @Override
        public List<String> encodings() {
            return referenced.values().stream()
                    .flatMap(secret -> secret.encodings().stream())
                    .toList();
        }
    }
}
