package dev.firepit.sandbox;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The names of sandboxes. A name is unique in its tenant, and never has the form of an id, so either can be given. */
@Singleton
public final class SandboxNames {
    private static final int MAX_LENGTH = 63;

    /** A name must be safe in a URL's path, before the colon of {@code NAME:PATH}, and as a command's argument. */
    private static final Pattern NAME = Pattern.compile("[a-z0-9][a-z0-9_-]{0," + (MAX_LENGTH - 1) + "}");

    private static final int CANDIDATES_PER_QUERY = 200;

    private final SandboxTable table;

    SandboxNames(SandboxTable table) {
        this.table = table;
    }

    public static boolean isName(String word) {
        return NAME.matcher(word).matches() && !Ids.isWellFormed(word);
    }

    public static void check(@Nullable String name) {
        if (name != null && Ids.isWellFormed(name)) {
            throw FirepitException.invalid(
                    "name", "%d letters and digits would read as an id; add a hyphen".formatted(Ids.LENGTH));
        } else if (name != null && !isName(name)) {
            throw FirepitException.invalid(
                    "name",
                    "must have 1 to %d lower-case letters, digits, '-' and '_', and start with a letter or a digit"
                            .formatted(MAX_LENGTH));
        }
    }

    /** A word that is no sandbox's name is taken as an id, which the operation then finds or refuses. */
    public SandboxId resolve(TenantId tenant, String idOrName) {
        return new SandboxId(
                tenant, isName(idOrName) ? table.idOfName(tenant, idOrName).orElse(idOrName) : idOrName);
    }

    /** Refuses a name that is taken, before a VM is started for it. The commit checks it again. */
    public void requireFree(TenantId tenant, @Nullable String name) {
        if (name != null && table.idOfName(tenant, name).isPresent()) {
            throw SandboxTable.nameTaken(name);
        }
    }

    /** The first of {@code STEM-1}, {@code STEM-2} and so on that are free now. A long stem is cut to fit. */
    public List<String> numbered(TenantId tenant, String stem, int count) {
        var free = new ArrayList<String>();
        for (int first = 1; free.size() < count; first += CANDIDATES_PER_QUERY) {
            List<String> candidates = IntStream.range(first, first + CANDIDATES_PER_QUERY)
                    .mapToObj(number -> withSuffix(stem, "-" + number))
                    .toList();
            Set<String> taken = table.namesAmong(tenant, candidates);
            candidates.stream().filter(name -> !taken.contains(name)).forEach(free::add);
        }
        return List.copyOf(free.subList(0, count));
    }

    private static String withSuffix(String stem, String suffix) {
        return stem.substring(0, Math.min(stem.length(), MAX_LENGTH - suffix.length())) + suffix;
    }
}
