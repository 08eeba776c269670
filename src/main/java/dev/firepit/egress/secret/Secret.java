package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.RuleIndex;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A secret with its value. It isn't a record, so that no log line or document can print the value by accident. */
public final class Secret implements Credential {
    /** All that may be shown of a secret. */
    public record Summary(
            String name,
            SecretBinding binding,
            String placeholder,
            int version,
            Map<String, String> labels,
            Instant createdAt,
            Instant updatedAt) {}

    private final String id;
    private final Summary description;
    private final RuleIndex hosts;
    private final String value;
    private final List<String> encodings;

    Secret(String id, Summary description, String value) {
        this.id = id;
        this.description = description;
        this.hosts = RuleIndex.parse("hosts", description.binding.hosts());
        this.value = value;
        this.encodings = SecretEncodings.of(value);
    }

    /**
     * The id that grants refer to. It survives a rotation, but a secret that is deleted and created again gets a new
     * one.
     */
    public String id() {
        return id;
    }

    public Summary description() {
        return description;
    }

    @Override
    public String name() {
        return description.name;
    }

    @Override
    public boolean isBoundTo(ConnectionAttempt attempt) {
        return hosts.find(attempt.host(), rule -> rule.allows(attempt)).isPresent();
    }

    @Override
    public Optional<Map.Entry<String, String>> header() {
        SecretBinding binding = description.binding;
        String template = binding.header();
        if (template != null) {
            String[] parts = template.split(":", 2);
            return Optional.of(Map.entry(parts[0], parts[1].strip().replace(SecretBinding.VALUE_MARKER, value)));
        }
        if (binding.basicUser() != null) {
            return Optional.of(Map.entry("Authorization", "Basic " + base64(binding.basicUser() + ":" + value)));
        }
        return binding.env() == null ? Optional.of(Map.entry("Authorization", "Bearer " + value)) : Optional.empty();
    }

    @Override
    public String replacePlaceholder(String text) {
        return text.replace(description.placeholder, value);
    }

    @Override
    public String replacePlaceholderInUrl(String target) {
        return description.binding.inUrl()
                ? target.replace(description.placeholder, SecretEncodings.inUrl(value))
                : target;
    }

    @Override
    public List<String> encodings() {
        return encodings;
    }

    private static String base64(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(US_ASCII));
    }

    String value() {
        return value;
    }

    /** Whether a header rule may send this secret with the attempt. A secret without hosts may go to any host. */
    boolean mayGoTo(ConnectionAttempt attempt) {
        return hosts.all().isEmpty() || isBoundTo(attempt);
    }
}
