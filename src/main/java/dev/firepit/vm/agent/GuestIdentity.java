package dev.firepit.vm.agent;

import dev.firepit.base.error.FirepitException;
import java.util.regex.Pattern;

/** What sets a new sandbox apart from others that were restored from the same snapshot. */
public record GuestIdentity(String hostname) {
    private static final Pattern LABEL = Pattern.compile("[a-z0-9][a-z0-9-]{0,62}");

    public GuestIdentity {
        if (!LABEL.matcher(hostname).matches()) {
            throw FirepitException.invalid("hostname", "use 1 to 63 lower-case letters, digits and hyphens");
        }
    }
}
