package dev.firepit.sandbox.template;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** A tenant's reference to a template: {@code name}, {@code name:tag}, or {@code name:BUILD} with a build's id. */
public record TemplateReference(TenantId tenant, String name, String tag) {
    public static final String DEFAULT_TAG = "default";

    private static final Pattern PART = Pattern.compile("[a-z0-9][a-z0-9._-]{0,62}");

    public TemplateReference {
        tenant = ownerOf(tenant, name);
    }

    /** A reserved name always means the built-in template, which belongs to everyone. */
    static TenantId ownerOf(TenantId asking, String name) {
        return BuiltInTemplates.isReserved(name) ? TenantId.EVERYONE : asking;
    }

    /** Parses a reference, ignoring case and surrounding whitespace. */
    public static Optional<TemplateReference> tryParse(TenantId tenant, String text) {
        String[] parts = normalize(text).split(":", 2);
        var reference = new TemplateReference(tenant, parts[0], parts.length == 2 ? parts[1] : DEFAULT_TAG);
        boolean fine = PART.matcher(reference.name).matches()
                && PART.matcher(reference.tag).matches();
        return fine ? Optional.of(reference) : Optional.empty();
    }

    public static TemplateReference parse(TenantId tenant, String field, String text) {
        return tryParse(tenant, text).orElseThrow(() -> malformed(field, text));
    }

    /** Validates and normalizes a name or a tag. */
    public static String part(String field, String text) {
        if (!PART.matcher(normalize(text)).matches()) {
            throw malformed(field, text);
        }
        return normalize(text);
    }

    /** Validates a tag that is being set. It must not look like a build's id. */
    public static String newTag(String field, String text) {
        String tag = part(field, text);
        if (Ids.isWellFormed(tag)) {
            throw FirepitException.invalid(
                    field, "'%s' has the form of a build's id; choose another tag".formatted(tag));
        }
        return tag;
    }

    private static String normalize(String text) {
        return text.strip().toLowerCase(Locale.ROOT);
    }

    private static FirepitException malformed(String field, String text) {
        return FirepitException.invalid(
                field,
                "'%s' won't do; a name or a tag has up to 63 letters, digits, dots, hyphens and underscores"
                        .formatted(text));
    }

    @Override
    public String toString() {
        return tag.equals(DEFAULT_TAG) ? name : name + ":" + tag;
    }
}
