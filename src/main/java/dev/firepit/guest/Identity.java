package dev.firepit.guest;

import dev.firepit.error.FirepitException;
import java.util.regex.Pattern;

/** What sets a new sandbox apart from others that were restored from the same snapshot. */
public record Identity(String hostname) {
    private static final Pattern LABEL = Pattern.compile("[a-z0-9][a-z0-9-]{0,62}");

    public Identity {
        if (!LABEL.matcher(hostname).matches()) {
            throw FirepitException.invalid("hostname", "use 1 to 63 lower-case letters, digits and hyphens");
        }
    }
}
