package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.RuleIndex;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A secret with its value. Not a record, so that no log line or document can print that by accident. */
public final class Secret implements Credential {
    /** All that may be shown of a secret. */
    public record Description(
            String name,
            SecretBinding binding,
            String placeholder,
            int version,
            Map<String, String> labels,
            Instant createdAt,
            Instant updatedAt) {}

    private final String id;
    private final Description description;
    private final RuleIndex hosts;
    private final String value;
    private final List<String> spellings;

    Secret(String id, Description description, String value) {
        this.id = id;
        this.description = description;
        this.hosts = RuleIndex.parse("hosts", description.binding.hosts());
        this.value = value;
        this.spellings = SecretEncodings.of(value);
    }

    /** What a grant names. It outlives a rotation, but a secret that is deleted and made again has another. */
    public String id() {
        return id;
    }

    public Description description() {
        return description;
    }

    @Override
    public String name() {
        return description.name;
    }

    @Override
    public boolean isBoundTo(ConnectionAttempt attempt) {
        return hosts.find(attempt.host(), rule -> rule.admits(attempt)).isPresent();
    }

    @Override
    public Optional<Map.Entry<String, String>> header() {
        SecretBinding binding = description.binding;
        String template = binding.header();
        if (template != null) {
            String[] parts = template.split(":", 2);
            return Optional.of(Map.entry(parts[0], parts[1].strip().replace(SecretBinding.SLOT, value)));
        }
        if (binding.basicUser() != null) {
            return Optional.of(Map.entry("Authorization", "Basic " + base64(binding.basicUser() + ":" + value)));
        }
        return binding.env() == null ? Optional.of(Map.entry("Authorization", "Bearer " + value)) : Optional.empty();
    }

    @Override
    public String swap(String text) {
        return text.replace(description.placeholder, value);
    }

    @Override
    public String swapInUrl(String target) {
        return description.binding.inUrl()
                ? target.replace(description.placeholder, SecretEncodings.inUrl(value))
                : target;
    }

    @Override
    public List<String> spellings() {
        return spellings;
    }

    private static String base64(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(US_ASCII));
    }

    String value() {
        return value;
    }

    boolean mayGoTo(ConnectionAttempt attempt) {
        return hosts.all().isEmpty() || isBoundTo(attempt);
    }
}
