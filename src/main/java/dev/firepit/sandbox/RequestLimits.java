package dev.firepit.sandbox;

import static dev.firepit.base.error.FirepitException.invalid;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.vm.vmm.VmSize;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Checks the limits on requests. Each refusal names the field as the API spells it. */
public final class RequestLimits {
    private static final int MAX_LABELS = 64;
    private static final int MAX_LABEL_NAME_LENGTH = 128;
    private static final int MAX_LABEL_VALUE_LENGTH = 4096;
    private static final int MAX_ENV_LENGTH = 32 * 1024;
    public static final Duration MAX_TTL = Duration.ofDays(3650);

    private RequestLimits() {}

    public static void checkRange(String field, @Nullable Integer value, int min, int max) {
        if (value != null && (value < min || value > max)) {
            throw invalid(field, "%d is out of range; ask for %d to %d".formatted(value, min, max));
        }
    }

    /** The size that is asked for, with the default for each value that is left out. */
    public static VmSize size(
            @Nullable Integer cpus, @Nullable Integer memoryMib, @Nullable Integer diskMib, VmSize defaults) {
        checkRange("cpus", cpus, VmSize.MIN.cpus(), VmSize.MAX.cpus());
        checkRange("memoryMib", memoryMib, VmSize.MIN.memoryMib(), VmSize.MAX.memoryMib());
        checkRange("diskMib", diskMib, VmSize.MIN.diskMib(), VmSize.MAX.diskMib());
        return new VmSize(
                requireNonNullElse(cpus, defaults.cpus()),
                requireNonNullElse(memoryMib, defaults.memoryMib()),
                requireNonNullElse(diskMib, defaults.diskMib()));
    }

    /** Like {@link #size}, for a sandbox or a checkpoint that has a disk already. */
    public static VmSize resized(
            @Nullable Integer cpus, @Nullable Integer memoryMib, @Nullable Integer diskMib, VmSize current) {
        VmSize size = size(cpus, memoryMib, diskMib, current);
        if (size.diskMib() < current.diskMib()) {
            throw invalid(
                    "diskMib",
                    "is %d, and a disk can't shrink; ask for %d or more".formatted(size.diskMib(), current.diskMib()));
        }
        return size;
    }

    public static void checkTtl(@Nullable Duration ttl) {
        if (ttl != null && (!ttl.isPositive() || ttl.compareTo(MAX_TTL) > 0)) {
            throw invalid("ttlSeconds", "must be from 1 to %d, or absent for none".formatted(MAX_TTL.toSeconds()));
        }
    }

    public static void checkName(@Nullable String name) {
        if (name != null
                && (name.isBlank()
                        || name.length() > MAX_LABEL_NAME_LENGTH
                        || name.chars().anyMatch(Character::isISOControl))) {
            throw invalid("name", "must have 1 to %d printable characters".formatted(MAX_LABEL_NAME_LENGTH));
        }
    }

    public static void checkLabels(Map<String, String> labels) {
        if (labels.size() > MAX_LABELS) {
            throw invalid("labels", "there may be at most " + MAX_LABELS);
        }
        labels.forEach((name, value) -> {
            checkPair("labels", name, value);
            if (name.length() > MAX_LABEL_NAME_LENGTH || value.length() > MAX_LABEL_VALUE_LENGTH) {
                throw invalid(
                        "labels",
                        "a name may have %d characters and a value %d"
                                .formatted(MAX_LABEL_NAME_LENGTH, MAX_LABEL_VALUE_LENGTH));
            }
        });
    }

    public static void checkEnv(Map<String, String> env) {
        env.forEach((name, value) -> checkPair("env", name, value));
        long length = env.entrySet().stream()
                .mapToLong(entry -> entry.getKey().length() + entry.getValue().length())
                .sum();
        if (length > MAX_ENV_LENGTH) {
            throw invalid("env", "may hold %d characters in all; put larger values in files".formatted(MAX_ENV_LENGTH));
        }
    }

    private static void checkPair(String field, String name, String value) {
        if (name.isEmpty() || name.contains("=")) {
            throw invalid(field, "a name can't be empty or hold '='");
        }
        if (name.contains("\0") || value.contains("\0")) {
            throw invalid(field, "names and values can't hold NUL");
        }
    }
}
