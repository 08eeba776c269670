package dev.firepit.tenant.usage;

import dev.firepit.base.error.FirepitException;
import java.time.Duration;
import java.time.Instant;
import java.time.YearMonth;
import java.time.ZoneOffset;

/** How a report divides its time. The periods begin in UTC. */
public enum UsagePeriod {
    HOUR,
    DAY,
    MONTH,
    /** One period for all of the report. */
    WHOLE;

    public static UsagePeriod parse(String name) {
        return switch (name) {
            case "hour" -> HOUR;
            case "day" -> DAY;
            case "month" -> MONTH;
            default -> throw FirepitException.invalid("period", "must be hour, day or month, or absent for one total");
        };
    }

    /** The start of the period that has this time, which is in milliseconds since 1970. */
    long startOf(long time) {
        return switch (this) {
            case HOUR -> time - Math.floorMod(time, Duration.ofHours(1).toMillis());
            case DAY -> time - Math.floorMod(time, Duration.ofDays(1).toMillis());
            case MONTH -> startOf(monthOf(time));
            case WHOLE -> Long.MIN_VALUE;
        };
    }

    long endOf(long time) {
        return switch (this) {
            case HOUR -> startOf(time) + Duration.ofHours(1).toMillis();
            case DAY -> startOf(time) + Duration.ofDays(1).toMillis();
            case MONTH -> startOf(monthOf(time).plusMonths(1));
            case WHOLE -> Long.MAX_VALUE;
        };
    }

    private static long startOf(YearMonth month) {
        return month.atDay(1).atStartOfDay(ZoneOffset.UTC).toInstant().toEpochMilli();
    }

    private static YearMonth monthOf(long time) {
        return YearMonth.from(Instant.ofEpochMilli(time).atOffset(ZoneOffset.UTC));
    }
}
